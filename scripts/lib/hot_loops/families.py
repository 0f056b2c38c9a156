"""The kernels that must have a hot loop. Loops of other functions are checked but not required."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Family:
    functions: str  # a pattern for their whole names
    multiplies: bool  # the loop must hold a multiply-add, not just any vector arithmetic


def source_of(path: Path) -> str:
    """Meson names the object of methods/dense/kernels/tiles.c methods_dense_kernels_tiles.c.o."""
    return path.stem.rpartition("kernels_")[2]


# By source file. A file that is missing here fails the check, so that none is overlooked.
FAMILIES: dict[str, list[Family]] = {
    "tiles.c": [Family(r"dense_\d+x\d+", True), Family(r"dot_\d+x\d+", True)],
    "finish.c": [Family(r"pf_\w+_finish", False)],
    "finish_8bit.c": [Family(r"pf_\w+_finish", False)],
    "reduce.c": [Family(r"max_\d+", False), Family(r"sum_\w+", False), Family("argmax", False)],
    "reduce_8bit.c": [Family(r"max_\d+", False), Family("sum_bytes", False)],
    "product.c": [Family(r"product_\d+x\d+", True)],
    "lines.c": [
        Family(r"indirect_\w+", True),
        Family(r"spaced_\w+", True),
        Family(r"rest_\w+", True),
    ],
    "stage.c": [],  # moves data, with no arithmetic
    "table.c": [],
    "transform.c": [
        Family(r"gather_\d+", False),
        Family(r"input_\d+", False),
        Family(r"output_\d+to\d+", False),
        Family(r"scatter_\d+to\d+", False),
    ],
    "transpose.c": [],  # moves data, with no arithmetic
}
