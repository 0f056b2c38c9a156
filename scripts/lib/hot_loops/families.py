"""The kernels that must have a hot loop. Loops of other functions are checked but not required."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Family:
    functions: str  # a pattern for their whole names
    multiplies: bool  # the loop must hold a multiply-add, not just any vector arithmetic


def source_of(path: Path) -> str:
    """Meson names the object of kernels/dense.c kernels_dense.c.o."""
    return path.stem.partition("_")[2]


# By source file. A file that is missing here fails the check, so that none is overlooked.
FAMILIES: dict[str, list[Family]] = {
    "dense.c": [Family(r"dense_\d+x\d+", True), Family(r"dot_\d+x\d+", True)],
    "finish.c": [Family(r"pf_\w+_finish", False)],
    "finish_codes.c": [Family(r"pf_\w+_finish", False)],
    "pool.c": [Family(r"max_\d+", False), Family(r"sum_\w+", False), Family("argmax", False)],
    "pool_codes.c": [Family(r"max_\d+", False), Family("sum_codes", False)],
    "product.c": [Family(r"product_\d+x\d+", True)],
    "slide.c": [
        Family(r"slide_\w+", True),
        Family(r"strided_\w+", True),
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
