"""How far apart two right runs of a quantised model may be.

Each node may differ by one code, and later layers spread and magnify that. So the yardstick is
the error that quantising has added anyway: two runs that are each as near to the float model as
the reference is differ by at most twice that. Kokoro has no float model here, and its yardstick is
what a rounding error in its inputs does."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from .agreement import relative_difference
from .tensors import Tensors

NUDGE = np.float32(1 + 1e-6)


@dataclass(frozen=True)
class Rounding:
    """Both are over the largest output, as differences are."""

    step: float | None  # between two codes of the output, if that is quantised
    noise: float  # the yardstick

    @property
    def tolerance(self) -> float:
        return 2 * self.noise


def nudged(inputs: Tensors) -> Tensors:
    return {name: x * NUDGE if x.dtype.kind == "f" else x for name, x in inputs.items()}


def rounding_of(model_file: Path, expected: list[Any], unquantised: list[Any]) -> Rounding:
    """For a QDQ model with one output."""
    graph = onnx.load(model_file).graph
    last = next(node for node in graph.node if graph.output[0].name in node.output)
    scale = next(tensor for tensor in graph.initializer if tensor.name == last.input[1])
    step = float(onnx.numpy_helper.to_array(scale) / np.abs(expected[0]).max())
    return Rounding(step, relative_difference(unquantised, expected))
