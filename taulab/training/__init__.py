"""From played episodes to a fine-tuned agent. Only `train` and `evaluate` load torch, and only when called."""

from taulab.training.card import Card
from taulab.training.environment import AgentEnvironment
from taulab.training.evaluation import Evaluation, evaluate
from taulab.training.exporting import PRESETS, export
from taulab.training.rewards import Shaping, wasted_turns
from taulab.training.tuning import Trained, train

__all__ = [
    "PRESETS",
    "AgentEnvironment",
    "Card",
    "Evaluation",
    "Shaping",
    "Trained",
    "evaluate",
    "export",
    "train",
    "wasted_turns",
]
