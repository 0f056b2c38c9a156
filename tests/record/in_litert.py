"""An unpadded convolution, and any activation after it, in LiteRT's reference kernels."""

from importlib import metadata

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from case import TYPES
from compare.peers.litert_model import ModelWriter, filled, per_tensor

ORIGIN = f"LiteRT {metadata.version('ai-edge-litert')}, reference kernels"
# An operator without options ignores those that it is given.
OPERATORS = {
    "leaky": "LEAKY_RELU",
    "hardswish": "HARD_SWISH",
    "sigmoid": "LOGISTIC",
    "tanh": "TANH",
}


def convolve(model, case, x, y):
    weights, bias, scales = (case.arrays[key] for key in ("weights", "bias", "scales"))
    zeros = np.resize(case.arrays.get("zero_points", 0), len(scales)).astype(np.int64)
    is_depthwise = case.groups > 1
    of_weights = filled(
        "QuantizationParameters", scale=scales, zeroPoint=zeros, quantizedDimension=3 * is_depthwise
    )
    of_bias = filled(
        "QuantizationParameters", scale=scales * np.float32(case.source.scale), zeroPoint=0 * zeros
    )
    filters = weights.swapaxes(0, 3) if is_depthwise else weights
    inputs = [x, model.constant(filters, of_weights), model.constant(bias, of_bias)]
    fields = {"padding": schema.Padding.VALID, "strideH": case.stride, "strideW": case.stride}
    if is_depthwise:
        fields["depthMultiplier"] = 1
        return model.operator("DEPTHWISE_CONV_2D", inputs, y, "DepthwiseConv2DOptions", **fields)
    return model.operator("CONV_2D", inputs, y, "Conv2DOptions", **fields)


def run(case):
    model, values = ModelWriter(), case.arrays["input"]

    def tensor(quant):
        return model.tensor(values.shape, TYPES[quant.type], per_tensor(quant))

    x = tensor(case.source)
    y = convolve(model, case, x, tensor(case.table_source or case.result))
    if case.table_source:
        name, _, slope = case.activation.partition(":")
        alpha = float(slope or 0)
        y = model.operator(
            OPERATORS[name], [y], tensor(case.result), "LeakyReluOptions", alpha=alpha
        )
    interpreter = Interpreter(
        model_content=model.finish(x, [y]), experimental_op_resolver_type=OpResolverType.BUILTIN_REF
    )
    interpreter.allocate_tensors()
    interpreter.set_tensor(x, values)
    interpreter.invoke()
    return interpreter.get_tensor(y)
