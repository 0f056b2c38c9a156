"""Counts and models every hot loop in some directories of objects. The models are AArch64's."""

from __future__ import annotations

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from .families import FAMILIES, source_of
from .listing import disassemble
from .loops import HotLoop
from .model import CORES, Assembly, assembly_of, cycles_per_turn, peak_loop
from .rules import kernels_of


@dataclass(frozen=True)
class Place:
    build: str
    library: str
    family: str
    kernel: str


@dataclass(frozen=True)
class Timing:
    cycles: float
    share_of_peak: float | None  # None without multiply-adds


@dataclass(frozen=True)
class Figures:
    place: Place
    loop: HotLoop
    timings: dict[str, Timing]  # by the name of each core that can run the loop


def family_of(source: str, kernel: str) -> str:
    for family in FAMILIES.get(source, []):
        if family.includes(kernel):
            return re.sub(r"(\\[dw]\+)", "*", family.functions)
    return f"others of {source}"


def loops_in(directory: Path) -> Iterator[tuple[Place, HotLoop]]:
    """Meson's objects are in BUILD/src/libpadfuse_LIBRARY.a.p."""
    build = directory.resolve().parents[1].name
    library = directory.name.partition(".")[0].removeprefix("libpadfuse_")
    for path in sorted(directory.glob("*.o")):
        for kernel in kernels_of(disassemble(path), FAMILIES.get(source_of(path), [])):
            place = Place(build, library, family_of(source_of(path), kernel.name), kernel.name)
            yield from ((place, loop) for loop in kernel.loops)


def timing_of(loop: Assembly, peaks: list[Assembly], cycles: dict[Assembly, float]) -> Timing:
    at_peak = sum(cycles[peak] / len(peak) for peak in peaks)
    return Timing(cycles[loop], at_peak / cycles[loop] if peaks else None)


def figures_of(directories: list[Path]) -> list[Figures]:
    found = [each for directory in directories for each in loops_in(directory)]
    bodies = [assembly_of(loop.instructions) for _, loop in found]
    peaks = [[peak_loop(i) for i in loop.multiply_adds] for _, loop in found]
    wanted = bodies + [peak for each in peaks for peak in each]
    with ThreadPoolExecutor() as pool:
        models = list(pool.map(lambda core: cycles_per_turn(wanted, core), CORES))
    return [
        Figures(
            place,
            loop,
            {
                core.name: timing_of(body, peak, cycles)
                for core, cycles in zip(CORES, models)
                if body in cycles
            },
        )
        for (place, loop), body, peak in zip(found, bodies, peaks)
    ]
