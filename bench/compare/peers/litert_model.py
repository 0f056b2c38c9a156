"""Writes a LiteRT model, through the schema that comes with its wheel."""

from collections.abc import Sequence
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from ..native import Array
from ..problem import Quantisation

SCHEMA_VERSION = 3
TENSOR_TYPES = {"float32": "FLOAT32", "int8": "INT8", "uint8": "UINT8", "int32": "INT32"}


def filled(table: str, **fields: Any) -> Any:
    """One of the schema's tables."""
    result = getattr(schema, f"{table}T")()
    for name, value in fields.items():
        if not hasattr(result, name):
            raise AttributeError(f"{table} has no field {name}")
        setattr(result, name, value)
    return result


def per_tensor(quant: Quantisation) -> Any:
    return filled("QuantizationParameters", scale=[quant.scale], zeroPoint=[quant.zero_point])


def per_channel(scales: Array, axis: int) -> Any:
    zeros = np.zeros(len(scales), np.int64)
    return filled("QuantizationParameters", scale=scales, zeroPoint=zeros, quantizedDimension=axis)


class ModelWriter:
    """Tensors are known by their index."""

    def __init__(self) -> None:
        self.tensors: list[Any] = []
        self.operators: list[Any] = []
        self.operator_names: list[str] = []
        self.buffers = [filled("Buffer")]  # the first stands for "no data"

    def tensor(self, shape: Sequence[int], dtype: Any, quantisation: Any = None) -> int:
        element = getattr(schema.TensorType, TENSOR_TYPES[np.dtype(dtype).name])
        self.tensors.append(
            filled("Tensor", shape=list(shape), type=element, quantization=quantisation)
        )
        return len(self.tensors) - 1

    def constant(self, values: Array, quantisation: Any = None) -> int:
        index = self.tensor(values.shape, values.dtype, quantisation)
        self.tensors[index].buffer = len(self.buffers)
        self.buffers.append(filled("Buffer", data=np.frombuffer(values.tobytes(), np.uint8)))
        return index

    def integers(self, values: Any) -> int:
        return self.constant(np.array(values, np.int32))

    def operator(
        self, name: str, inputs: list[int], output: int, options: str, **fields: Any
    ) -> int:
        if name not in self.operator_names:
            self.operator_names.append(name)
        self.operators.append(
            filled(
                "Operator",
                opcodeIndex=self.operator_names.index(name),
                inputs=inputs,
                outputs=[output],
                builtinOptionsType=getattr(schema.BuiltinOptions, options),
                builtinOptions=filled(options, **fields),
            )
        )
        return output

    def finish(self, source: int, results: list[int]) -> bytes:
        codes = [getattr(schema.BuiltinOperator, name) for name in self.operator_names]
        graph = filled(
            "SubGraph",
            tensors=self.tensors,
            operators=self.operators,
            inputs=[source],
            outputs=results,
        )
        model = filled(
            "Model",
            version=SCHEMA_VERSION,
            operatorCodes=[
                filled("OperatorCode", builtinCode=code, deprecatedBuiltinCode=code)
                for code in codes
            ],
            subgraphs=[graph],
            buffers=self.buffers,
        )
        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())
