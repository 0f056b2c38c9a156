"""Whole quantised graphs: what is claimed, what is left, and the session's settings."""

import json
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from harness import (
    INFO,
    OPTIMISED,
    WARNING,
    Graph,
    check,
    cpu_session,
    left_to_cpu,
    open_session,
    packed_sizes,
    plugin_options,
    plugin_session,
    refusals,
    regions,
)
from onnxruntime import quantization
from quantised_harness import CPU_IS_EXACT, S8, U8, Codes, QuantisedGraph, assert_within_one_code

IMAGE = (1, 8, 10, 10)
FILTERS = (8, 8, 3, 3)
GRAPHS = 40
QDQ, QOPERATOR = quantization.QuantFormat.QDQ, quantization.QuantFormat.QOperator
QU8, QS8 = quantization.QuantType.QUInt8, quantization.QuantType.QInt8


def small_detector():
    g = Graph(opset=20)
    x = g.node("Relu", g.same_conv(g.input([1, 3, 16, 16]), 3, 16))
    y = g.node("Clip", g.same_conv(x, 16, 16, group=16), g.constant(0), g.constant(6))
    x = g.node("Add", x, g.conv(y, 16, 16, (1, 1)))
    y = g.same_conv(g.node("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2]), 16, 16)
    first, second = g.split(g.node("Mul", y, g.node("Sigmoid", y)), 2, g.integers(8, 8), axis=1)
    gate = g.node("Sigmoid", g.conv(g.node("GlobalAveragePool", first), 8, 8, (1, 1)))
    y = g.node("Resize", g.node("Mul", second, gate), "", g.constant([1, 1, 2, 2]))
    y = g.conv(g.pad(g.node("Concat", x, y, axis=1), [1, 1], [1, 1]), 24, 8)
    y = g.node("AveragePool", g.node("LeakyRelu", y), kernel_shape=[3, 3])
    model = g.model(y)
    model.graph.output[0].CopyFrom(onnx.helper.make_tensor_value_info(y, 1, [1, 8, 14, 14]))
    return model, g.feeds()


class OneSample:
    def __init__(self, feeds):
        self.samples = [feeds]

    def get_next(self):
        return self.samples.pop() if self.samples else None


@pytest.mark.parametrize(
    ("form", "activations", "weights", "per_channel", "extras"),
    [
        (QDQ, QU8, QS8, True, {}),
        (QDQ, QS8, QS8, True, {}),
        (QDQ, QU8, QU8, False, {}),
        (QDQ, QS8, QS8, False, {"ActivationSymmetric": True}),
        (QDQ, QU8, QS8, False, {"WeightSymmetric": False, "QDQKeepRemovableActivations": True}),
        (QDQ, QU8, QS8, True, {"UseQDQContribOps": True}),
        (QDQ, QU8, QS8, True, {"AddQDQPairToWeight": True, "DedicatedQDQPair": True}),
        (QDQ, QS8, QS8, True, {"QuantizeBias": False}),
        (QOPERATOR, QU8, QS8, True, {}),
        (QOPERATOR, QU8, QU8, False, {}),
    ],
)
def test_the_quantisers_models_are_one_region(
    tmp_path, form, activations, weights, per_channel, extras
):
    original, feeds = small_detector()
    (exact,) = cpu_session(original).run(None, feeds)
    quantization.quantize_static(
        original,
        tmp_path / "model.onnx",
        OneSample(feeds),
        form,
        per_channel=per_channel,
        activation_type=activations,
        weight_type=weights,
        extra_options=extras,
    )
    model = onnx.load(tmp_path / "model.onnx")
    session = plugin_session(model, OPTIMISED)
    assert (left_to_cpu(session), len(regions(session))) == ([], 1)
    (result,) = session.run(None, feeds)
    step = np.ptp(exact) / 255
    assert np.abs(result - exact).mean() < 3 * step
    # Differences of one code spread, but not far in so few layers.
    if CPU_IS_EXACT or form == QDQ:
        (expected,) = cpu_session(model).run(None, feeds)
        assert np.abs(result - expected).mean() < step / 2


def test_a_dynamically_quantised_model_is_unchanged(tmp_path):
    original, feeds = small_detector()
    quantization.quantize_dynamic(original, tmp_path / "model.onnx", weight_type=QU8)
    model = onnx.load(tmp_path / "model.onnx")
    session = plugin_session(model, OPTIMISED)
    assert "ConvInteger" not in left_to_cpu(session)
    (result,), (expected,) = session.run(None, feeds), cpu_session(model).run(None, feeds)
    assert np.abs(result - expected).mean() < np.ptp(expected) / 255 / 8


class RandomGraph(QuantisedGraph):
    """Scales are powers of two and zero points even, so every right answer has the same codes."""

    def __init__(self, seed):
        super().__init__([U8, S8][seed % 2], seed=seed)
        self.sizes = dict(zip("nhw", self.pick([(1, 1, 1), (2, 5, 6), (1, 9, 4)]), strict=True))
        batch, height, width = self.pick([self.sizes.keys(), self.sizes.values()])
        self.channels = {
            self.codes([batch, 20, height, width], 1 / 32, 120): 20,
            self.quantise(self.input([batch, 3, height, width]), self.any_encoding()): 3,
        }
        makers = [self.add_conv] * 4 + [self.add_arithmetic] * 3 + [self.add_unclaimed]
        makers += [self.add_pool, self.add_activation, self.add_concat, self.add_slice]
        for _ in range(self.random.integers(4, 20)):
            x = self.pick(list(self.channels)[-self.pick([1, 3, 30]) :])
            y, channels = self.pick(makers)(x, self.channels[x])
            self.channels[y] = channels
        read = {name for node in self.nodes for name in node.input}
        made = list(self.channels)[1:]
        ends = [x for x in made if x.name not in read or self.random.random() < 0.1]
        self.outputs = [self.dequantise(x) if self.random.random() < 0.5 else x for x in ends]

    def pick(self, choices):
        return choices[self.random.integers(len(choices))]

    def any_encoding(self):
        return self.encoding(self.pick([1 / 16, 1 / 32, 1 / 64]), self.pick([0, 100, 128]))

    def add_conv(self, x, channels):
        outputs, pads = self.pick([1, 4, 20]), [1] * 4
        if self.random.random() < 0.3:
            x, pads = self.unit("Pad", x, self.integers(0, 0, 1, 2, 0, 0, 1, 0)), [0] * 4
        weights = self.pick([{}, {"axis": 0}, {"dtype": U8, "zero_point": 120}])
        y = self.real_conv(x, (outputs, channels, 3, 3), 1 / 512, weights=weights, pads=pads)
        y = self.node("Relu", y) if self.random.random() < 0.3 else y
        return self.quantise(y, self.any_encoding()), outputs

    def add_arithmetic(self, x, channels):
        others = [each for each, count in self.channels.items() if count in (1, channels)]
        other = self.pick([*others, self.constant_codes([channels, 1, 1], 1 / 64)])
        operator = self.pick(["Add", "Add", "Sub", "Mul"])
        operands = self.pick([(x, other), (other, x)])
        return self.unit(operator, *operands, to=self.any_encoding()), channels

    def add_pool(self, x, channels):
        to = self.pick([x, self.any_encoding()])
        return self.unit("MaxPool", x, to=to, kernel_shape=[3, 3], pads=[1] * 4), channels

    def add_activation(self, x, channels):
        if self.random.random() < 0.5:
            gate = self.unit("Sigmoid", x, to=self.encoding(1 / 256, 0))
            return self.unit("Mul", x, gate, to=self.any_encoding()), channels
        return self.unit("LeakyRelu", x, to=self.any_encoding(), alpha=0.25), channels

    def add_concat(self, x, channels):
        other = self.pick(list(self.channels))
        y = self.unit("Concat", x, other, to=self.pick([x, self.any_encoding()]), axis=1)
        return y, channels + self.channels[other]

    def add_slice(self, x, channels):
        cut = int(self.random.integers(channels))
        bounds = self.integers(cut), self.integers(channels), self.integers(1)
        return self.unit("Slice", x, *bounds), channels - cut

    def add_unclaimed(self, x, channels):
        return self.unit("Neg", x, to=self.any_encoding()), channels


@pytest.mark.parametrize("claim_all", ["0", "1"])
def test_random_graphs(claim_all):
    claimed = 0
    for seed in range(GRAPHS):
        g = RandomGraph(seed)
        model, feeds = g.model(*g.outputs), g.feeds(**g.sizes)
        session = plugin_session(model, claim_all=claim_all)
        assert claim_all == "0" or not {"Conv", "MaxPool"} & set(left_to_cpu(session)), seed
        claimed += len(regions(session))
        expected = cpu_session(model).run(None, feeds)
        for result, wanted in zip(session.run(None, feeds), expected, strict=True):
            np.testing.assert_array_equal(result, wanted, f"seed {seed}")
    assert claimed >= (GRAPHS if claim_all == "1" else 1)


def operators_run_by_cpu(model, feeds, tmp_path):
    options = plugin_options(OPTIMISED)
    options.enable_profiling, options.profile_file_prefix = True, str(tmp_path / "profile")
    session = open_session(model, options)
    session.run(None, feeds)
    assert regions(session)
    events = json.loads(Path(session.end_profiling()).read_text())
    return {event["args"]["op_name"] for event in events if event["cat"] == "Node"}


@pytest.mark.parametrize("dtype", [U8, S8])
def test_a_classifier_keeps_its_fusion(tmp_path, dtype):
    g = QuantisedGraph(dtype)
    x = g.quantised_conv(g.codes(IMAGE), FILTERS)
    x = g.unit("ReduceMean", x, g.integers(2, 3), keepdims=0)
    y = g.dequantise(g.unit("Gemm", x, g.filters((8, 5), 0.01)[0], to=g.encoding(0.1, 128)))
    assert "QGemm" in operators_run_by_cpu(g.model(y), g.feeds(), tmp_path)


def test_nodes_that_are_left_keep_their_fusions(tmp_path):
    g = QuantisedGraph()
    x = g.quantised_conv(g.codes(IMAGE), FILTERS)
    variable = g.unit("Conv", x, g.codes(FILTERS, 0.002, 128, S8))
    softmax = g.unit("Softmax", x, to=g.encoding(1 / 256, 0))
    product = g.node("MatMul", *g.reals([x, g.filters((8, 8), 0.01)[0]]))
    outputs = g.quantised_conv(variable, FILTERS), g.quantised_conv(softmax, FILTERS), product
    operators = operators_run_by_cpu(g.model(*outputs), g.feeds(), tmp_path)
    assert {"QLinearConv", "QLinearSoftmax", "MatMulIntegerToFloat"} <= operators
    assert not {"QuantizeLinear", "DequantizeLinear"} & operators


def scales_for_each_input_channel(g, x):
    return g.real_conv(x, FILTERS, weights={"axis": 1})


def bias_of_another_scale(g, x):
    w, _ = g.filters(FILTERS, 0.002)
    return g.node("Conv", *g.reals([x, w, g.bias(x, w, 8)._replace(scale=0.001)]))


def real_sums_that_could_overflow(g, x):
    w, _ = g.filters(FILTERS, 1e-8)
    bias = g.bias(x, w, 8)._replace(name=g.constant([2**31 - 9] * 8, np.int32))
    return g.node("Conv", *g.reals([x, w, bias]))


def weights_with_a_scale_of_0(g, x):
    return g.real_conv(x, FILTERS, scale=0)


def input_with_a_scale_for_each_channel(g, x):
    x = x._replace(scale=np.linspace(0.01, 0.02, 8), zero_point=[3] * 8)
    return g.node("Conv", *g.reals([x, g.filters(FILTERS, 0.002)[0]]))


def result_of_16_bits(g, x):
    return g.quantise(g.real_conv(x, FILTERS), Codes("", 0.001, 0, np.int16))


def input_read_in_two_ways(g, x):
    return g.unit("Add", x, x._replace(zero_point=7))


def pad_beyond_the_inputs_range(g, x):
    return g.unit("Pad", x, g.integers(*[0, 0, 1, 1] * 2), g.constant(9), to=g.encoding(0.1, 128))


def pad_of_codes_with_no_value(g, x):
    return g.node("Pad", x.name, g.integers(*[0, 0, 1, 1] * 2))


def sum_of_bare_codes(g, x):
    return g.node("Add", x.name, x.name)


def pool_that_is_channels_last(g, x):
    g.qlinear = True
    return g.unit("GlobalAveragePool", x, channels_last=1)


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (scales_for_each_input_channel, "for each output channel"),
        (bias_of_another_scale, "the input's scale times"),
        (real_sums_that_could_overflow, "overflow int32"),
        (weights_with_a_scale_of_0, "finite and positive"),
        (input_with_a_scale_for_each_channel, "one positive scale"),
        (result_of_16_bits, "8-bit zero point"),
        (input_read_in_two_ways, "another scale or zero point"),
        (pad_beyond_the_inputs_range, "might not hold its value"),
        (pad_of_codes_with_no_value, "8 bits with a scale"),
        (sum_of_bare_codes, "8 bits with a scale"),
        (pool_that_is_channels_last, "no such operator"),
    ],
)
def test_other_forms_are_left_whole(make, reason, capfd):
    g = QuantisedGraph()
    x = g.exact_layer(g.codes(IMAGE))
    claimed = len(g.nodes)
    y = make(g, x)
    check(g, y, left=[node.op_type for node in g.nodes[claimed:]], log=INFO)
    (given,) = set(refusals(capfd.readouterr().err).values())
    assert reason in given


def test_sizes_may_change_between_runs():
    g = QuantisedGraph()
    model = g.model(g.quantised_conv(g.codes(["n", 8, "h", "w"]), FILTERS, pads=[1] * 4))
    session = plugin_session(model, OPTIMISED, threads=2)
    assert left_to_cpu(session) == []
    for n, h, w in (1, 30, 17), (3, 1, 2), (2, 8, 8):
        feeds = g.feeds(n=n, h=h, w=w)
        assert_within_one_code(session.run(None, feeds), cpu_session(model).run(None, feeds))


def replacing(model, replacements):
    """A session with add_initializer, what it borrows, and the model that it should then equal."""
    options, changed = plugin_options(), onnx.ModelProto.FromString(model.SerializeToString())
    values = {name: ort.OrtValue.ortvalue_from_numpy(each) for name, each in replacements.items()}
    for tensor in changed.graph.initializer:
        if tensor.name in values:
            options.add_initializer(tensor.name, values[tensor.name])
            tensor.CopyFrom(onnx.numpy_helper.from_array(replacements[tensor.name], tensor.name))
    return open_session(model, options), values, changed


def test_add_initializer_replaces_codes_and_the_weights_scales():
    g = QuantisedGraph()
    x, term = g.codes(IMAGE), g.constant_codes([8, 1, 1], 0.0113)
    w, _ = g.filters(FILTERS, 0.002, U8, 120)
    scale, zero_point = g.parameters(w)
    y = g.unit("Conv", x, g.node("DequantizeLinear", w.name, scale, zero_point))
    replacements = {
        w.name: g.random_codes(FILTERS, U8),
        scale: np.array(0.001, np.float32),
        zero_point: np.array(140, U8),
        term.name: g.random_codes([8, 1, 1], U8),
    }
    session, _borrowed, changed = replacing(g.model(g.unit("Add", y, term)), replacements)
    feeds = g.feeds()
    assert left_to_cpu(session) == []
    assert_within_one_code(session.run(None, feeds), cpu_session(changed).run(None, feeds))


def test_a_replaced_scale_of_a_tensor_is_an_error_even_if_the_weights_share_it():
    g = QuantisedGraph()
    x, (w, _) = g.codes(IMAGE), g.filters(FILTERS, 0.01)
    scale = g.constant(0.01)
    y = g.node("Conv", *(g.node("DequantizeLinear", each.name, scale) for each in (x, w)))
    session, _borrowed, _ = replacing(g.model(y), {scale: np.array(0.02, np.float32)})
    with pytest.raises(Exception, match=f"initializer '{scale}'"):
        session.run(None, g.feeds())


def test_overridable_weights_are_warned_of(capfd):
    g = QuantisedGraph()
    w, _ = g.filters(FILTERS, 0.002)
    y = g.unit("Conv", g.codes(IMAGE), w)
    g.inputs.append(onnx.helper.make_tensor_value_info(w.name, onnx.TensorProto.INT8, FILTERS))
    assert regions(plugin_session(g.model(y), log=WARNING)) == []
    assert "keep_initializers_as_inputs" in capfd.readouterr().err


def test_shared_weights_are_packed_once_and_within_the_cap(capfd):
    def packed_size(uses, **options):
        g = QuantisedGraph()
        x, (w, _) = g.codes([1, 64, 4, 4]), g.filters((64, 64, 1, 1), 0.002)
        shared = g.dequantise(w)
        for _ in range(uses):
            x = g.unit("Conv", x, shared)
        plugin_session(g.model(x), log=INFO, **options).run(None, g.feeds())
        return sum(packed_sizes(capfd.readouterr().err))

    once = packed_size(1)
    assert once >= 64 * 64
    assert packed_size(6, max_packed_size=str(once)) == once
    assert packed_size(6, max_packed_size=str(64 * 64 - 1)) == 0


def test_identical_regions_with_other_scales_stay_apart():
    g = QuantisedGraph()
    x, (w, _), term = g.codes(IMAGE), g.filters(FILTERS, 0.002), g.constant_codes([8, 1, 1])
    outputs = [
        g.unit("Add", g.unit("Conv", g.unit("Neg", x), w), term._replace(scale=scale))
        for scale in (0.0113, 0.0031)
    ]
    model, feeds = g.model(*outputs), g.feeds()
    session = plugin_session(model)
    assert len(regions(session)) == 2
    assert_within_one_code(session.run(None, feeds), cpu_session(model).run(None, feeds))


def test_a_chain_is_worth_claiming_and_a_lone_small_pool_is_not():
    g = QuantisedGraph()
    x = g.codes([1, 32, 40, 40])
    for _ in range(4):
        x = g.quantised_conv(x, (32, 32, 1, 1))
        x = g.unit("Mul", x, g.unit("Sigmoid", x, to=g.encoding(1 / 256, 0)))
    pooled = g.exact_layer(g.codes([1, 3, 4, 4]))
    session = plugin_session(g.model(x, pooled), claim_all="0")
    assert left_to_cpu(session) == ["DequantizeLinear", "MaxPool", "QuantizeLinear"]
