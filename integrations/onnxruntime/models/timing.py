"""Times two rivals in alternation, so that a change in the machine's speed affects both."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

FEWEST_ROUNDS = 2


@dataclass(frozen=True)
class Round:
    baseline_seconds: float
    plugin_seconds: float


@dataclass(frozen=True)
class Timing:
    baseline_seconds: float
    plugin_seconds: float
    speed_up: float
    speed_up_quartiles: tuple[float, float]
    rounds: list[Round]


def alternate(
    time_baseline: Callable[[], float], time_plugin: Callable[[], float], seconds: float
) -> list[Round]:
    """Strictly in turns: every block follows one of the rival's, and finds the same caches."""
    end = time.monotonic() + seconds
    rounds: list[Round] = []
    while len(rounds) < FEWEST_ROUNDS or time.monotonic() < end:
        rounds.append(Round(time_baseline(), time_plugin()))
    return rounds


def summarise(rounds: Sequence[Round]) -> Timing:
    baseline = np.array([each.baseline_seconds for each in rounds])
    plugin = np.array([each.plugin_seconds for each in rounds])
    lower, median, upper = map(float, np.percentile(baseline / plugin, [25, 50, 75]))
    return Timing(
        float(np.median(baseline)), float(np.median(plugin)), median, (lower, upper), list(rounds)
    )
