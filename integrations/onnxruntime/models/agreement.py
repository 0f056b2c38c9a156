"""How near a session's outputs are to the reference's."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .errors import BadInputError


def _difference(actual: Any, expected: Any) -> float:
    if not isinstance(expected, np.ndarray) or expected.dtype.kind not in "fiub":
        raise BadInputError("only outputs that are tensors of numbers can be compared")
    if actual.shape != expected.shape:
        return math.inf
    actual, expected = actual.astype(np.float64), expected.astype(np.float64)
    finite = np.isfinite(expected)
    if not np.array_equal(actual[~finite], expected[~finite], equal_nan=True):
        return math.inf
    difference = float(np.abs(actual[finite] - expected[finite]).max(initial=0))
    largest = float(np.abs(expected[finite]).max(initial=0))
    if difference == 0:
        return 0
    return difference / largest if largest and math.isfinite(difference) else math.inf


def relative_difference(actual: Sequence[Any], expected: Sequence[Any]) -> float:
    """The largest difference over the largest expected magnitude, in the worst output."""
    return max(map(_difference, actual, expected))


def top_classes(outputs: Sequence[Any], count: int) -> list[int]:
    return [int(index) for index in np.argsort(-outputs[0].ravel(), kind="stable")[:count]]
