"""A model in ONNX Runtime, as its users stream one: each history is an input and an output.

The histories start as zeros, so the first outputs are not the whole signal's. A centred window
becomes a causal one, and the other branch of a sum is delayed to match.
"""

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

from .models import Activation, Convolution, Floats, Model

OPSET = 17


class _Graph:
    """Tensors are [1][channels][time], or as images [1][channels][1][time]."""

    def __init__(self, model: Model, length: int, as_images: bool) -> None:
        self.model, self.ones = model, [1] * as_images
        self.input_shape = [1, model.channels[0], *self.ones, length]
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self.histories: dict[str, tuple[str, list[int]]] = {}
        self.names, self.delays = ["input"], [0]

    def constant(self, values: np.ndarray[tuple[int, ...], np.dtype[np.generic]]) -> str:
        self.constants.append(numpy_helper.from_array(values, f"c{len(self.constants)}"))
        return str(self.constants[-1].name)

    def node(self, operator: str, *inputs: str, **attributes: float | list[int]) -> str:
        name = f"t{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def slice(self, x: str, begin: int, end: int) -> str:
        return self.node("Slice", x, *(self.constant(np.array([n])) for n in (begin, end, -1)))

    def with_history(self, tensor: int, length: int) -> str:
        if length == 0:
            return self.names[tensor]
        state = f"state{len(self.histories)}"
        joined = self.node("Concat", state, self.names[tensor], axis=-1)
        shape = [1, self.model.channels[tensor], *self.ones, length]
        self.histories[state] = (self.slice(joined, -length, 2**31), shape)
        return joined

    def convolution(self, node: Convolution) -> tuple[str, int]:
        weights = node.weights.transpose((2, 0, 1) if node.is_transposed else (0, 2, 1))
        weights = weights.reshape(*weights.shape[:2], *self.ones, -1)
        operands = (self.constant(weights), self.constant(node.bias))
        steps = {"strides": [*self.ones, node.stride], "dilations": [*self.ones, node.dilation]}
        delay = self.delays[node.source]
        if not node.is_transposed:
            x = self.with_history(node.source, node.extent - node.stride)
            return self.node("Conv", x, *operands, **steps), delay + node.pads[1]
        # Each kernel here is two strides long, so it overlaps one earlier input.
        crop = [0] * len(self.ones) + [node.stride]
        x = self.with_history(node.source, 1)
        y = self.node("ConvTranspose", x, *operands, pads=2 * crop, **steps)
        return y, delay * node.stride + node.pads[0]

    def delayed(self, tensor: int, delay: int) -> str:
        wait = delay - self.delays[tensor]
        x = self.with_history(tensor, wait)
        return self.slice(x, 0, -wait) if wait else x

    def build(self) -> onnx.ModelProto:
        for node in self.model.nodes:
            delay = self.delays[node.source]
            if isinstance(node, Convolution):
                name, delay = self.convolution(node)
            elif isinstance(node, Activation):
                kind, _, slope = node.name.partition(":")
                operator = {"leaky": "LeakyRelu", "elu": "Elu", "tanh": "Tanh"}[kind]
                attributes = {"alpha": float(slope)} if slope else {}
                name = self.node(operator, self.names[node.source], **attributes)
            else:
                delay = max(delay, self.delays[node.other])
                branches = [self.delayed(x, delay) for x in (node.source, node.other)]
                name = self.node("Add", *branches)
            self.names.append(name)
            self.delays.append(delay)
        return self.finish()

    def finish(self) -> onnx.ModelProto:
        def value(name: str, shape: list[int] | None = None) -> onnx.ValueInfoProto:
            return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)

        inputs = [value("input", self.input_shape)]
        inputs += [value(name, shape) for name, (_, shape) in self.histories.items()]
        outputs = [value(self.names[-1]), *(value(name) for name, _ in self.histories.values())]
        graph = helper.make_graph(self.nodes, "stream", inputs, outputs, self.constants)
        opsets = [helper.make_opsetid("", OPSET)]
        return helper.make_model_gen_version(graph, opset_imports=opsets)


class Session:
    """On one thread, for chunks of just this length. Its outputs are `delay` late."""

    def __init__(self, model: Model, length: int, *, as_images: bool) -> None:
        graph = _Graph(model, length, as_images)
        self._shape = graph.input_shape
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(graph.build().SerializeToString(), options)
        self._state = {
            name: np.zeros(shape, np.float32) for name, (_, shape) in graph.histories.items()
        }
        self.delay = graph.delays[-1]

    def push(self, chunk: Floats) -> Floats:
        """Both are [frames][channels], as padfuse's are."""
        planes = np.ascontiguousarray(chunk.T).reshape(self._shape)
        output, *state = self._session.run(None, {"input": planes, **self._state})
        self._state = dict(zip(self._state, state, strict=True))
        result: Floats = output.reshape(output.shape[1], -1).T
        return result
