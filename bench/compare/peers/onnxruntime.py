"""ONNX Runtime: the graph that its optimiser makes of a layer, less the layout conversions."""

import math
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

from ..errors import UnsupportedError
from ..native import Array
from ..problem import Problem, code_forms, planar_forms, trivial_problem
from ..program import Candidate, Peer, Program, Setup, aligned, distinct_weights, seconds_per_call

MICROSOFT = "com.microsoft"
OPSETS = {"": 19, MICROSOFT: 1, "com.microsoft.nchwc": 1}
IR_VERSION = 9
Level = onnxruntime.GraphOptimizationLevel
FLOAT_LAYOUTS = {"NCHWc": Level.ORT_ENABLE_ALL, "NCHW": Level.ORT_ENABLE_EXTENDED}


@dataclass(frozen=True)
class Graph:
    """A chain of nodes: the first reads `nodes[0].input[0]`, and the last gives the result."""

    nodes: Sequence[Any]
    constants: dict[str, Array]

    def model(self, example_input: Array) -> bytes:
        element = helper.np_dtype_to_tensor_dtype(example_input.dtype)
        used = {name for node in self.nodes for name in node.input}
        graph = helper.make_graph(
            self.nodes,
            "layer",
            [helper.make_tensor_value_info(self.nodes[0].input[0], element, example_input.shape)],
            [helper.make_empty_tensor_value_info(self.nodes[-1].output[0])],
            [
                numpy_helper.from_array(v, name)
                for name, v in self.constants.items()
                if name in used
            ],
        )
        opsets = [helper.make_opsetid(domain, version) for domain, version in OPSETS.items()]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)
        return bytes(model.SerializeToString())

    def evaluate(self, tensor: Array) -> Array:
        if not self.nodes:
            return tensor
        session = open_session(self.model(tensor), session_options(threads=1))
        return np.asarray(session.run(None, {self.nodes[0].input[0]: tensor})[0])

    def repeated(self, copies: int) -> "Graph":
        """Copies that read one input and write one buffer, which a Size node after each frees."""
        if copies == 1:
            return self
        source = self.nodes[0].input[0]
        largest = max(self.constants, key=lambda name: self.constants[name].size, default=None)
        nodes, constants = [], {}
        for copy in range(copies):
            for name, value in self.constants.items():
                is_weights = name == largest and value.ndim > 0
                constants[f"{name}.{copy}"] = distinct_weights(value, copy) if is_weights else value
            for original in self.nodes:
                node = onnx.NodeProto()
                node.CopyFrom(original)
                node.ClearField("name")
                node.input[:] = [n if n in (source, "") else f"{n}.{copy}" for n in original.input]
                node.output[:] = [f"{name}.{copy}" for name in original.output]
                nodes.append(node)
            nodes.append(helper.make_node("Size", nodes[-1].output, [f"size.{copy}"]))
        return Graph(nodes, constants)


@dataclass(frozen=True)
class Pipeline:
    """Only the core is timed."""

    core: Graph
    core_input: Array
    to_plain_layout: Graph
    is_channels_first: bool


def session_options(threads: int, level: Any = Level.ORT_DISABLE_ALL) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.graph_optimization_level = level
    options.log_severity_level = 3
    return options


def open_session(model: bytes, options: Any) -> Any:
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def window_attributes(problem: Problem) -> dict[str, Any]:
    attributes: dict[str, Any] = {
        "kernel_shape": problem.each("kernel"),
        "strides": problem.each("stride"),
        "pads": problem.each("before") + problem.each("after"),
    }
    if max(problem.each("dilation")) > 1:
        attributes["dilations"] = problem.each("dilation")
    if problem.has_weights:
        attributes["group"] = problem.groups
    if problem.kind == "deconv":
        attributes["output_padding"] = problem.each("extra")
    if problem.kind == "avgpool":
        attributes["count_include_pad"] = int(problem.counts_padding)
    return attributes


def onnx_weights(problem: Problem) -> Array:
    weights = np.moveaxis(problem.weights, -1, 1)
    if problem.kind == "conv":
        return weights
    by_group = weights.reshape(problem.groups, -1, *weights.shape[1:]).swapaxes(1, 2)
    return by_group.reshape(problem.in_channels, *by_group.shape[2:])


def float_graph(problem: Problem) -> Graph:
    if not problem.has_weights:
        name = "MaxPool" if problem.kind == "maxpool" else "AveragePool"
        if problem.is_global_pool:
            return Graph([helper.make_node(f"Global{name}", ["x"], ["y"])], {})
        return Graph([helper.make_node(name, ["x"], ["y"], **window_attributes(problem))], {})

    name = "Conv" if problem.kind == "conv" else "ConvTranspose"
    nodes = [helper.make_node(name, ["x", "w", "b"], ["y"], **window_attributes(problem))]
    constants = {"w": onnx_weights(problem), "b": problem.bias}
    if problem.clamp == (0, math.inf):
        nodes.append(helper.make_node("Relu", ["y"], ["z"]))
    elif problem.is_clamped:
        nodes.append(helper.make_node("Clip", ["y", "low", "high"], ["z"]))
        constants["low"], constants["high"] = (np.array(v, np.float32) for v in problem.clamp)
    return Graph(nodes, constants)


def float_pipeline(problem: Problem, level: Any) -> Pipeline:
    planes = np.ascontiguousarray(np.moveaxis(problem.input, -1, 1))
    with tempfile.TemporaryDirectory() as directory:
        options = session_options(1, level)
        options.optimized_model_filepath = str(Path(directory, "optimised.onnx"))
        open_session(float_graph(problem).model(planes), options)
        optimised = onnx.load(options.optimized_model_filepath).graph
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in optimised.initializer}
    nodes = list(optimised.node)
    begin = int(nodes[0].op_type == "ReorderInput")
    end = len(nodes) - int(nodes[-1].op_type == "ReorderOutput")
    return Pipeline(
        core=Graph(nodes[begin:end], constants),
        core_input=Graph(nodes[:begin], constants).evaluate(planes),
        to_plain_layout=Graph(nodes[end:], constants),
        is_channels_first=True,
    )


def quantised_graph(problem: Problem, weight_type: str) -> Graph:
    """The channels-last operators into which the optimiser turns a quantised network."""
    constants = {
        "x_scale": np.array(problem.in_quant.scale, np.float32),
        "x_zero": np.array(problem.in_quant.zero_point, problem.input.dtype),
        "y_scale": np.array(problem.out_quant.scale, np.float32),
        "y_zero": np.array(problem.out_quant.zero_point, problem.input.dtype),
    }
    inputs = ["x", *constants]
    attributes: dict[str, Any] = window_attributes(problem) | {"channels_last": 1}
    if problem.kind == "conv":
        zero = 128 if weight_type == "uint8" else 0
        constants["w"] = (onnx_weights(problem).astype(np.int16) + zero).astype(weight_type)
        constants["w_zero"] = np.array(zero + problem.weight_zero_point, weight_type)
        constants |= {"w_scale": problem.scales, "b": problem.bias}
        name, inputs = "QLinearConv", [*inputs[:3], "w", "w_scale", "w_zero", *inputs[3:], "b"]
    elif problem.kind == "maxpool":
        name, inputs, attributes = "NhwcMaxPool", ["x"], window_attributes(problem)
    elif problem.is_global_pool:
        name, attributes = "QLinearGlobalAveragePool", {"channels_last": 1}
    else:
        name = "QLinearAveragePool"
    return Graph([helper.make_node(name, inputs, ["y"], domain=MICROSOFT, **attributes)], constants)


class OnnxRuntimeProgram(Program):
    def __init__(self, pipeline: Pipeline, setup: Setup) -> None:
        self.pipeline = pipeline
        graph = pipeline.core.repeated(setup.copies)
        source, result = graph.nodes[0].input[0], graph.nodes[-1].output[0]
        self.input = aligned(pipeline.core_input)
        self.session = open_session(graph.model(self.input), session_options(setup.threads))
        self.result = aligned(np.asarray(self.session.run(None, {source: self.input})[0]))

        self.binding = self.session.io_binding()
        as_value = onnxruntime.OrtValue.ortvalue_from_numpy
        self.binding.bind_ortvalue_input(source, as_value(self.input))
        self.binding.bind_ortvalue_output(result, as_value(self.result))
        self.seconds(2)  # the first runs lay out its memory

    def seconds(self, calls: int) -> float:
        return seconds_per_call(partial(self.session.run_with_iobinding, self.binding), calls)

    def output(self) -> Array:
        plain = self.pipeline.to_plain_layout.evaluate(self.result)
        return np.moveaxis(plain, 1, -1) if self.pipeline.is_channels_first else plain

    def close(self) -> None:
        del self.binding, self.session


def float_pipelines(problem: Problem) -> Iterator[tuple[str, Pipeline]]:
    for layout, level in FLOAT_LAYOUTS.items():
        pipeline = float_pipeline(problem, level)
        if layout == "NCHW" or pipeline.to_plain_layout.nodes:
            yield layout, pipeline


def quantised_pipelines(problem: Problem) -> Iterator[tuple[str, Pipeline]]:
    if problem.kind == "deconv":
        raise UnsupportedError("no 8-bit kernel")
    # Unsigned weights are its documented way to avoid saturation, and need unsigned input.
    has_choice = problem.has_weights and problem.input.dtype == np.uint8
    for weight_type in ["int8", "uint8"] if has_choice else ["int8"]:
        graph = quantised_graph(problem, weight_type)
        pipeline = Pipeline(graph, problem.input, replace(graph, nodes=[]), is_channels_first=False)
        yield f"NHWC, {weight_type} weights" if problem.has_weights else "NHWC", pipeline


class OnnxRuntime(Peer):
    repeats_small_layers = True
    has_private_threads = True
    takes_weight_zero_point = True
    rescales_averages = True

    def __init__(self) -> None:
        onnxruntime.disable_telemetry_events()
        self.trivial = float_pipeline(trivial_problem(batch=1), Level.ORT_ENABLE_ALL)

    def version(self) -> str:
        return str(onnxruntime.__version__)

    def candidates(self, problem: Problem) -> Iterator[Candidate]:
        pipelines = quantised_pipelines if problem.is_quantised else float_pipelines
        for planar in planar_forms(problem):
            for form in code_forms(planar):
                for algorithm, pipeline in pipelines(form):
                    yield Candidate(algorithm, form, partial(OnnxRuntimeProgram, pipeline))

    def overhead(self, problem: Problem, copies: int) -> Program:
        return OnnxRuntimeProgram(self.trivial, Setup(1, copies))


def create_peer() -> Peer:
    return OnnxRuntime()
