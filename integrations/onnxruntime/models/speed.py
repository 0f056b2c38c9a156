"""The plugin's speed-up, from the times of the rounds."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np
from timing.alternation import median_ratio, ratios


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


def summarise(rounds: Sequence[Round]) -> Timing:
    baseline = [each.baseline_seconds for each in rounds]
    plugin = [each.plugin_seconds for each in rounds]
    lower, upper = map(float, np.percentile(ratios(baseline, plugin), [25, 75]))
    speed_up = median_ratio(baseline, plugin)
    return Timing(median(baseline), median(plugin), speed_up, (lower, upper), list(rounds))
