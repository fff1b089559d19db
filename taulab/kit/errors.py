"""How the making of a task can stop."""

from taulab.core.errors import InputError


class Reject(Exception):
    """This draw makes no fair task. Tracer draws again."""


class DomainError(InputError):
    """A mistake in a domain's own definition."""
