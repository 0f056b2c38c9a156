"""The plugin's speed-up, from the times of the rounds."""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import median

import numpy as np
from timing.alternation import median_ratio, ratios

from .contenders import RIVALS, Contender


@dataclass(frozen=True)
class Timing:
    seconds: dict[Contender, float]
    faster_rival: Contender
    speed_up: float
    speed_up_quartiles: tuple[float, float]
    speed_up_without_huge_pages: float | None
    huge_page_gain: float | None  # the plugin's time without them over its time with them
    rounds: dict[Contender, list[float]]


def summarise(rounds: Mapping[Contender, list[float]]) -> Timing:
    """One rival stands for all rounds: the faster in each round would be favoured by noise."""
    plugin, small_pages = rounds[Contender.PLUGIN], rounds.get(Contender.SMALL_PAGES)
    speed_ups = {each: median_ratio(rounds[each], plugin) for each in RIVALS if each in rounds}
    rival = min(speed_ups, key=speed_ups.__getitem__)
    lower, upper = map(float, np.percentile(ratios(rounds[rival], plugin), [25, 75]))
    return Timing(
        seconds={contender: median(times) for contender, times in rounds.items()},
        faster_rival=rival,
        speed_up=speed_ups[rival],
        speed_up_quartiles=(lower, upper),
        speed_up_without_huge_pages=median_ratio(rounds[rival], small_pages)
        if small_pages
        else None,
        huge_page_gain=median_ratio(small_pages, plugin) if small_pages else None,
        rounds=dict(rounds),
    )
