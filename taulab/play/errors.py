"""What cuts an episode, or a whole run, short."""

from taulab.core.episode import Ending
from taulab.core.errors import InputError


class EndpointError(InputError):
    """A server refuses the key, the model or the request itself. No retry can help, so the run stops."""


class EpisodeEnded(Exception):
    """A player cannot go on. The ending says whose fault that is."""

    def __init__(self, ending: Ending, reason: str) -> None:
        super().__init__(reason)
        self.ending = ending


class ContextOverflow(Exception):
    """The conversation no longer fits the model."""
