"""Prints the instructions in the main loops of some directories of x86-64 8-bit objects."""

from __future__ import annotations

import re
import sys
from pathlib import Path

from .figures import Place, loops_in
from .loops import HotLoop
from .report import aligned

# The whole dense tiles, and the depthwise kernel of the sets with a dot product.
KERNELS = re.compile(r"plain_\d+x\d+|slab")


def products(loop: HotLoop) -> int:
    """A multiply takes a pair of operands for each byte, or for each two bytes."""
    return sum(
        (64 if "zmm" in text else 32) // (1 if "vpdpbusd" in text else 2)
        for text in map(str, loop.multiply_adds)
    )


def main(directories: list[Path]) -> None:
    busiest: dict[Place, HotLoop] = {}
    for directory in directories:
        for place, loop in loops_in(directory):
            if KERNELS.fullmatch(place.kernel):
                busiest[place] = max(busiest.get(place, loop), loop, key=products)
    rows = [["library", "kernel", "instructions", "products", "for each instruction"]]
    for place, loop in busiest.items():
        count, made = len(loop.instructions), products(loop)
        rows.append([place.library, place.kernel, str(count), str(made), f"{made / count:.1f}"])
    print(aligned(rows), end="")


if __name__ == "__main__":
    main([Path(directory) for directory in sys.argv[1:]])
