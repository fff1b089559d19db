"""A study: settings become a grid of episodes, which are played, stored and resumed."""

from taulab.study.outcome import Outcome
from taulab.study.runner import run

__all__ = ["Outcome", "run"]
