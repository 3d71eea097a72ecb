"""Deciders turn the models' evidence into triggers and verdicts. One runs on each stream."""

from collections.abc import Callable

from ...phrases.classic.catalogue import MODELS
from .base import Decider, Hearing
from .baselines import Always, Never, Timer
from .listening import Listening
from .melodic import Melodic
from .novel import Novel

__all__ = ["DECIDERS", "Decider", "Hearing"]

DECIDERS: dict[str, Callable[[Hearing], Decider]] = {
    "auto": Listening,
    **dict.fromkeys(MODELS, Melodic),
    "novelty": Novel,
    "timer": Timer,
    "always": Always,
    "never": Never,
}
"""The keys are the names that `--model` takes."""
