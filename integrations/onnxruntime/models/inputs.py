"""Makes up inputs for a user's own model."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from .errors import BadInputError
from .tensors import Tensors


def _declared_inputs(path: Path) -> list[Any]:
    try:
        graph = onnx.load(path, format="protobuf", load_external_data=False).graph
    except Exception as error:  # protobuf's errors share no narrower base with the system's
        raise BadInputError(f"not an ONNX model: {error}") from None
    constants = {tensor.name for tensor in graph.initializer}
    return [value for value in graph.input if value.name not in constants]


def _shape(value: Any, sizes: Mapping[str, int]) -> list[int]:
    if not value.type.tensor_type.HasField("shape"):
        raise BadInputError(f"input '{value.name}' is not a tensor of known rank")
    shape = []
    for axis, dimension in enumerate(value.type.tensor_type.shape.dim):
        position = f"{value.name}:{axis}"
        if dimension.HasField("dim_value") and dimension.dim_value >= 0:
            if sizes.get(position, dimension.dim_value) != dimension.dim_value:
                raise BadInputError(
                    f"--dim {position}: the model fixes it at {dimension.dim_value}"
                )
            shape.append(dimension.dim_value)
        elif size := sizes.get(position, sizes.get(dimension.dim_param)):
            shape.append(size)
        else:
            raise BadInputError(
                f"axis {axis} of input '{value.name}' is dynamic: "
                f"give --dim {dimension.dim_param or position}=SIZE"
            )
    return shape


def made_up_inputs(path: Path, sizes: Mapping[str, int]) -> Tensors:
    """Seeded noise for floating-point inputs, and ones for integers and booleans."""
    generator = np.random.default_rng(0)
    inputs: Tensors = {}
    for value in _declared_inputs(path):
        shape = _shape(value, sizes)
        dtype = np.dtype(onnx.helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type))
        if dtype.kind not in "fiub":
            raise BadInputError(f"cannot make up values of type {dtype} for input '{value.name}'")
        values = generator.standard_normal(shape) if dtype.kind == "f" else np.ones(shape)
        inputs[value.name] = np.asarray(values, dtype)
    return inputs
