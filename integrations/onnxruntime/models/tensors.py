"""The type of a model's inputs, apart so that workers need not import onnx for it."""

from typing import Any

from numpy.typing import NDArray

Tensors = dict[str, NDArray[Any]]
