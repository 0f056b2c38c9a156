"""What is wrong with an object's hot loops.

Loads from the stack are allowed. A slot that the loop never stores to is invariant, such as a
coefficient of a large Winograd transform, and costs what a load from a table of constants would.
An accumulator that has lost its register must also be stored, and that store is the fault.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from .families import Family
from .listing import Function, Listing
from .loops import HotLoop, hot_loops

# Macros define every size of a kernel, and leave those that cannot occur as a bare return.
LONGEST_STUB = 3


@dataclass(frozen=True)
class Kernel:
    function: Function
    loops: list[HotLoop]

    @property
    def name(self) -> str:
        """Without the suffix of a compiler's clone, as in rest_7s1.isra.0."""
        return self.function.name.partition(".")[0]


def is_stub(function: Function) -> bool:
    return sum(not i.is_padding for i in function.instructions) <= LONGEST_STUB


def kernels_of(listing: Listing) -> list[Kernel]:
    architecture = listing.architecture
    return [Kernel(f, hot_loops(f, architecture)) for f in listing.functions if not is_stub(f)]


def loop_faults(loop: HotLoop) -> Iterator[str]:
    if count := len(loop.vector_spills):
        yield f"stores vectors to the stack: {loop.vector_spills[0]} ({count} in all)"
    branches = loop.conditional_jumps + loop.jumps_and_calls
    if len(branches) > 1:
        yield f"has {len(branches)} branches: {', '.join(i.mnemonic for i in branches)}"


def family_faults(family: Family, kernels: list[Kernel]) -> Iterator[str]:
    members = [kernel for kernel in kernels if re.fullmatch(family.functions, kernel.name)]
    if not members:
        yield f"no function is named {family.functions}"
    work = "multiply-adds" if family.multiplies else "arithmetic"
    for kernel in members:
        if not any(loop.multiply_adds or not family.multiplies for loop in kernel.loops):
            yield f"{kernel.function.name}: no innermost loop does vector {work}"


def faults(kernels: list[Kernel], families: list[Family]) -> Iterator[str]:
    for family in families:
        yield from family_faults(family, kernels)
    for kernel in kernels:
        if any(i.mnemonic == "<unknown>" for i in kernel.function.instructions):
            yield f"{kernel.function.name}: an instruction cannot be decoded"
        for loop in kernel.loops:
            for fault in loop_faults(loop):
                start = loop.instructions[0].address
                yield f"{kernel.function.name}: the loop at {start:#x} {fault}"
