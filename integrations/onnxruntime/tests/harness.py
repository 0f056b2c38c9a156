"""Builds small models, and runs them with the plugin and without."""

import re

import numpy as np
import onnxruntime as ort
from onnx import TensorProto, helper, numpy_helper

PROVIDER = "PadfuseExecutionProvider"
UNOPTIMISED = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
OPTIMISED = ort.GraphOptimizationLevel.ORT_ENABLE_ALL
CONTRIB = "com.microsoft"
INFO, WARNING, FATAL = 1, 2, 4
# Of the largest magnitude, as for the library's recorded cases.
TOLERANCE = 1e-4


class Graph:
    """Each node has the name of its output."""

    def __init__(self, opset=22, seed=0, prefix=""):
        self.opset, self.prefix = opset, prefix
        self.random = np.random.default_rng(seed)
        self.nodes, self.inputs, self.initializers = [], [], []

    def input(self, shape, element=TensorProto.FLOAT):
        name = f"{self.prefix}x{len(self.inputs)}"
        self.inputs.append(helper.make_tensor_value_info(name, element, shape))
        return name

    def constant(self, array, dtype=np.float32):
        name = f"{self.prefix}c{len(self.initializers)}"
        self.initializers.append(numpy_helper.from_array(np.asarray(array, dtype), name))
        return name

    def node(self, operator, *inputs, **attributes):
        name = f"{self.prefix}{operator}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], name, **attributes))
        return name

    def integers(self, *numbers):
        return self.constant(numbers, np.int64)

    def split(self, x, parts, *inputs, **attributes):
        name = f"{self.prefix}Split{len(self.nodes)}"
        outputs = [f"{name}.{part}" for part in range(parts)]
        self.nodes.append(helper.make_node("Split", [x, *inputs], outputs, name, **attributes))
        return outputs

    def norm(self, operator, x, channels, **attributes):
        parameters = [self.weights(channels), self.weights(channels)]
        if operator == "BatchNormalization":
            variance = self.constant(self.random.uniform(0.5, 2, channels))
            parameters += [self.weights(channels), variance]
        return self.node(operator, x, *parameters, **attributes)

    def spelt_group_norm(
        self, x, channels, groups, shape=None, scale=1, simplified=False, **attributes
    ):
        """As PyTorch exports it, for images."""
        rest = np.prod(shape[1:]) // groups if shape and simplified else -1
        y = self.node("Reshape", x, self.integers(0, groups, rest))
        parameters = self.constant(np.full(groups, scale)), self.constant(np.zeros(groups))
        y = self.node("InstanceNormalization", y, *parameters, **attributes)
        y = self.node("Reshape", y, self.integers(*shape) if shape else self.node("Shape", x))
        y = self.node("Mul", y, self.weights(channels, 1, 1))
        return self.node("Add", y, self.weights(channels, 1, 1))

    def weights(self, *shape):
        return self.constant(self.random.standard_normal(shape) / np.sqrt(np.prod(shape[1:])))

    def conv(self, x, inputs, outputs, kernel=(3, 3), **attributes):
        weights = self.weights(outputs, inputs // attributes.get("group", 1), *kernel)
        return self.node("Conv", x, weights, self.weights(outputs), **attributes)

    def same_conv(self, x, inputs, outputs, **attributes):
        return self.conv(x, inputs, outputs, pads=[1] * 4, **attributes)

    def deconv(self, x, inputs, outputs, kernel=(3, 3), **attributes):
        weights = self.weights(inputs, outputs // attributes.get("group", 1), *kernel)
        return self.node("ConvTranspose", x, weights, self.weights(outputs), **attributes)

    def pad(self, x, before, after, mode="constant", value=None):
        pads = self.constant([0, 0, *before, 0, 0, *after], np.int64)
        fill = [] if value is None else [self.constant(value)]
        return self.node("Pad", x, pads, *fill, mode=mode)

    def proto(self, *outputs):
        outputs = [helper.make_empty_tensor_value_info(name) for name in outputs]
        return helper.make_graph(self.nodes, "test", self.inputs, outputs, self.initializers)

    def model(self, *outputs):
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid(CONTRIB, 1)]
        return helper.make_model(self.proto(*outputs), opset_imports=opsets, ir_version=10)

    def feeds(self, **sizes):
        """Random inputs, given the sizes of the named dimensions."""
        return {
            value.name: self.normal(
                *(sizes[d.dim_param] if d.dim_param else d.dim_value for d in dims)
            )
            for value in self.inputs
            for dims in [value.type.tensor_type.shape.dim]
        }

    def normal(self, *shape):
        return np.asarray(self.random.standard_normal(shape), np.float32)


def session_options(level, threads=1, log=FATAL):
    options = ort.SessionOptions()
    options.graph_optimization_level = level
    options.intra_op_num_threads = threads
    options.log_severity_level = log
    return options


def cpu_session(model, level=UNOPTIMISED):
    return ort.InferenceSession(
        model.SerializeToString(), session_options(level), ["CPUExecutionProvider"]
    )


def plugin_options(level=UNOPTIMISED, threads=1, log=FATAL, claim_all="1", **others):
    options = session_options(level, threads, log)
    options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    devices = [device for device in ort.get_ep_devices() if device.ep_name == PROVIDER]
    options.add_provider_for_devices(devices, {"claim_all": claim_all, **others})
    return options


def open_session(model, options):
    # With the fallback, a failure in the plugin would pass for a result of the CPU provider.
    return ort.InferenceSession(model.SerializeToString(), options, enable_fallback=False)


def plugin_session(model, level=UNOPTIMISED, **options):
    return open_session(model, plugin_options(level, **options))


def regions(session):
    """The names of the nodes in each of the plugin's regions."""
    return [
        {node.name for node in part.get_nodes()}
        for part in session.get_provider_graph_assignment_info()
        if part.ep_name == PROVIDER
    ]


def left_to_cpu(session):
    """The operators of the other nodes, sorted."""
    return sorted(
        node.op_type
        for part in session.get_provider_graph_assignment_info()
        if part.ep_name != PROVIDER
        for node in part.get_nodes()
    )


def assert_close(results, expected):
    for result, wanted in zip(results, expected, strict=True):
        assert result.shape == wanted.shape
        largest = np.abs(wanted[np.isfinite(wanted)]).max(initial=1)
        np.testing.assert_allclose(result, wanted, rtol=0, atol=TOLERANCE * largest)


def check(graph, *outputs, left=(), region_count=1, feeds=None, **options):
    """Asserts where the nodes run, and that the results are the CPU provider's."""
    model = graph.model(*outputs)
    session = plugin_session(model, **options)
    assert left_to_cpu(session) == sorted(left)
    assert len(regions(session)) == region_count
    oracle = cpu_session(model)
    for feed in feeds or [graph.feeds()]:
        assert_close(session.run(None, feed), oracle.run(None, feed))
    return session


def refusals(log):
    """Why each node was left, by its name, from a log at level INFO."""
    return dict(re.findall(r"leaves \w+ '([^']*)': ([^\n\x1b]*)", log))


def node_count(log):
    """The library's nodes in all plans, bar inputs and outputs, from a log at level INFO."""
    return sum(map(int, re.findall(r"runs (\d+) nodes", log)))


def layer_count(log):
    """The nodes that the library did not fold, in all plans, from a log at level INFO."""
    return sum(map(int, re.findall(r"runs \d+ nodes as (\d+) layers", log)))


def packed_sizes(log):
    """The bytes of each plan's packed weights, from a log at level INFO."""
    return list(map(int, re.findall(r"(\d+) bytes of packed weights", log)))
