"""A case as ONNX Runtime's CPU provider computes it, with no graph optimisation."""

import numpy as np
import onnxruntime
from case import TYPES
from onnx import helper, numpy_helper

ORIGIN = f"ONNX Runtime {onnxruntime.__version__}"
MICROSOFT = "com.microsoft"
FLOAT_OPERATORS = {"relu": "Relu", "hardswish": "HardSwish", "tanh": "Tanh", "gelu": "Gelu"}


class Graph:
    def __init__(self):
        self.nodes, self.constants = [], []

    def node(self, operator, *inputs, **attributes):
        """An input is a tensor's name, or a constant."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        self.nodes.append(helper.make_node(operator, names, [f"t{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def _constant(self, value):
        self.constants.append(numpy_helper.from_array(np.array(value), f"c{len(self.constants)}"))
        return self.constants[-1].name

    def run(self, x):
        source = helper.make_tensor_value_info(
            "x", helper.np_dtype_to_tensor_dtype(x.dtype), x.shape
        )
        result = helper.make_empty_tensor_value_info(self.nodes[-1].output[0])
        graph = helper.make_graph(self.nodes, "case", [source], [result], self.constants)
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid(MICROSOFT, 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=9)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        session = onnxruntime.InferenceSession(model.SerializeToString(), options)
        return session.run(None, {"x": x})[0]


def pair(quant):
    return np.float32(quant.scale), TYPES[quant.type](quant.zero_point)


def window(case):
    return {"kernel_shape": case.kernel, "strides": [case.stride] * 2, "pads": [case.pad] * 4}


def integer_convolution(graph, case):
    weights, bias, scales = (case.arrays[key] for key in ("weights", "bias", "scales"))
    zeros = pair(case.source)[1], case.arrays["zero_points"][0]
    planes = np.moveaxis(weights, -1, 1)
    y = graph.node("ConvInteger", "x", planes, *zeros, group=case.groups, **window(case))
    y = graph.node("Add", y, bias[:, None, None])
    if case.result == "f32":
        y = graph.node("Cast", y, to=helper.np_dtype_to_tensor_dtype(np.dtype(np.float32)))
        y = graph.node("Mul", y, (np.float32(case.source.scale) * scales)[:, None, None])
        y = graph.node("Add", y, np.moveaxis(case.arrays["residual"], -1, 1))
        graph.node("Relu", y)


def quantised_convolution(graph, case, target):
    """A node takes one zero point, so filters that differ in theirs get a node each."""
    weights, bias, scales = (case.arrays[key] for key in ("weights", "bias", "scales"))
    zeros = case.arrays.get("zero_points", np.int8([0]))
    parts = []
    for zero, filters in zip(zeros, np.split(np.arange(len(weights)), len(zeros)), strict=True):
        operands = np.moveaxis(weights[filters], -1, 1), scales[filters], zero
        inputs = "x", *pair(case.source), *operands, *pair(target), bias[filters]
        parts.append(graph.node("QLinearConv", *inputs, group=case.groups, **window(case)))
    return graph.node("Concat", *parts, axis=1)


def average(graph, case, target):
    inputs = "x", *pair(case.source), *pair(target)
    if case.kernel == case.arrays["input"].shape[1:3]:
        return graph.node("QLinearGlobalAveragePool", *inputs, domain=MICROSOFT)
    counts_padding = int("border=zero" in case.other_keys)
    attributes = window(case) | {"count_include_pad": counts_padding}
    return graph.node("QLinearAveragePool", *inputs, domain=MICROSOFT, **attributes)


def activate(graph, case, y, source):
    name, _, slope = case.activation.partition(":")
    quantised = y, *pair(source), *pair(case.result)
    if name == "sigmoid":
        graph.node("QLinearSigmoid", *quantised, domain=MICROSOFT)
    elif name == "leaky":
        graph.node("QLinearLeakyRelu", *quantised, domain=MICROSOFT, alpha=float(slope))
    else:
        y = graph.node("DequantizeLinear", y, *pair(source))
        if name == "silu":
            y = graph.node("Mul", y, graph.node("Sigmoid", y))
        elif name != "none":
            y = graph.node(FLOAT_OPERATORS[name], y)
        graph.node("QuantizeLinear", y, *pair(case.result))


def run(case):
    graph = Graph()
    if isinstance(case.result, str):
        integer_convolution(graph, case)
    elif case.kind == "maxpool":
        activate(graph, case, graph.node("MaxPool", "x", **window(case)), case.source)
    else:
        # Its operators keep their input's type.
        target = (case.table_source or case.result).in_type(case.source.type)
        y = (quantised_convolution if case.kind == "conv" else average)(graph, case, target)
        if case.table_source or target != case.result:
            activate(graph, case, y, target)
    return np.moveaxis(
        graph.run(np.ascontiguousarray(np.moveaxis(case.arrays["input"], -1, 1))), 1, -1
    )
