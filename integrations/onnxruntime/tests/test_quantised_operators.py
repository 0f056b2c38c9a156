"""Each form of a quantised node, against the CPU provider."""

import numpy as np
import pytest
from harness import CONTRIB, OPTIMISED, check, cpu_session, left_to_cpu, plugin_session
from onnx import TensorProto
from quantised_harness import S8, U8, Codes, QuantisedGraph, check_codes

IMAGE = (2, 12, 9, 7)
FILTERS = (20, 12, 3, 3)
both_types = pytest.mark.parametrize("dtype", [U8, S8])
both_forms = pytest.mark.parametrize("qlinear", [False, True], ids=["qdq", "qlinear"])


@both_forms
@pytest.mark.parametrize(
    ("dtype", "weights"),
    [
        (U8, {}),
        (S8, {}),
        (U8, {"axis": 0}),
        (S8, {"axis": 0}),
        (U8, {"zero_point": -9}),
        (U8, {"dtype": U8, "zero_point": 128}),
        (U8, {"dtype": U8, "zero_point": 117, "axis": 0}),
    ],
)
@pytest.mark.parametrize(
    ("image", "filters", "attributes"),
    [
        (IMAGE, FILTERS, {"pads": [1, 0, 2, 1], "strides": [1, 2]}),
        (IMAGE, (12, 1, 3, 3), {"auto_pad": "SAME_UPPER", "group": 12}),
        ((1, 6, 30), (8, 3, 5), {"pads": [4, 0], "dilations": [2], "group": 2}),
        ((1, 3, 4, 5, 6), (5, 3, 2, 3, 1), {}),
    ],
)
def test_convolution(qlinear, dtype, weights, image, filters, attributes):
    def build(g):
        return [g.quantised_conv(g.codes(image), filters, weights=weights, **attributes)]

    check_codes(build, dtype, qlinear)


def test_a_zero_point_for_each_filter():
    g = QuantisedGraph()
    x = g.codes([1, 1, 3], 0.5, 128)
    w = Codes(g.constant([[[0, 255]], [[250, 10]]], U8), [0.02, 0.02], [100, 30], U8)
    operands = x.name, *g.parameters(x), w.name, *g.parameters(w), *g.parameters(x)
    session = plugin_session(g.model(g.node("QLinearConv", *operands)))
    (y,) = session.run(None, {x.name: np.array([[[130, 140, 120]]], U8)})
    assert (left_to_cpu(session), y.tolist()) == ([], [[[161, 79], [132, 184]]])


@both_types
@pytest.mark.parametrize("weights", [{}, {"axis": 1}, {"axis": -3, "zero_point": [3, -5]}])
def test_transposed_convolution(dtype, weights):
    def build(g):
        x = g.codes(IMAGE)
        y = g.real_conv(x, (12, 5, 3, 4), 0.003, "ConvTranspose", weights, strides=[2, 2])
        return [g.quantise(y, g.encoding(0.04, 99))]

    check_codes(build, dtype)


@both_types
@pytest.mark.parametrize("bounds", [None, (-1.3, 2.5), (0.125, 1.125)])
@pytest.mark.parametrize("operator", ["Conv", "Add"])
def test_an_activation_before_the_quantiser(dtype, bounds, operator):
    def build(g):
        x = g.codes(IMAGE)
        if operator == "Conv":
            y = g.real_conv(x, FILTERS)
        else:
            y = g.node("Add", *g.reals([g.exact_layer(x), g.codes(IMAGE, 0.0171)]))
        y = g.node("Clip", y, *map(g.constant, bounds)) if bounds else g.node("Relu", y)
        # The last bounds lie halfway between two codes, beside an odd zero point.
        return [g.quantise(y, g.encoding(0.25, 101))]

    check_codes(build, dtype)


@both_types
@pytest.mark.parametrize("operator", ["Conv", "ConvTranspose"])
def test_floats_at_both_ends(dtype, operator):
    g = QuantisedGraph(dtype)
    x = g.quantise(g.input(IMAGE), g.encoding(0.02, 127))
    y = g.real_conv(x, (12, 12, 3, 3), operator=operator)
    check(g, g.node("Relu", y), g.dequantise(x), y)


@pytest.mark.parametrize("operator", ["Conv", "ConvTranspose"])
def test_biases_at_the_ends_of_int32(operator):
    """The quantiser gives them to channels whose weights are all but 0. The last two saturate."""
    g, end = QuantisedGraph(), 2_147_268_881
    x, (w, _) = g.codes([1, 5, 6, 6]), g.filters((5, 5, 3, 3), 1)
    w = w._replace(scale=np.float32([2e-3, 3e-8, 5e-8, 1e-4, 1e-4]), zero_point=[0] * 5)
    bias = g.bias(x, w, 5)._replace(name=g.constant([7, end, -end, end, -end], np.int32))
    filters = g.dequantise(w, axis=int(operator == "ConvTranspose"))
    check(g, g.unit(operator, x, filters, g.dequantise(bias, axis=0)))


def test_a_float_bias():
    def build(g):
        w, _ = g.filters(FILTERS, 0.002)
        return [g.unit("Conv", g.codes(IMAGE), w, g.constant(g.normal(20)))]

    check_codes(build)


def test_the_converters_of_com_microsoft():
    def build(g):
        return [g.quantised_conv(g.quantise(g.input(IMAGE), g.encoding(0.02, 127)), FILTERS)]

    check_codes(build, domain=CONTRIB)


def test_converters_without_zero_points():
    def build(g):
        x, (w, _) = g.codes(IMAGE), g.filters(FILTERS, 0.001)
        reals = [g.node("DequantizeLinear", each.name, g.constant(each.scale)) for each in (x, w)]
        return [g.node("QuantizeLinear", g.node("Conv", *reals), g.constant(0.05))]

    check_codes(build)


def other(g):
    return g.encoding(0.0437, 90)


def unit_range(g):
    return g.encoding(1 / 256, 0)


def binary(operator, second):
    return lambda g, x: g.unit(operator, x, second(g), to=other(g))


def pool(**attributes):
    return lambda g, x: g.unit("AveragePool", x, to=other(g), kernel_shape=[3, 3], **attributes)


def split(g, x, results):
    if g.qlinear:
        return [x._replace(name=name) for name in g.split(x.name, 2, g.integers(5, 7), axis=1)]
    parts = g.split(g.dequantise(x), 2, g.integers(5, 7), axis=1)
    return list(map(g.quantise, parts, results))


def norm(operator, statistics):
    def build(g, x):
        bias = Codes(g.constant(g.random.integers(-999, 999, 12), np.int32), 1e-3, 0, np.int32)
        rest = [g.constant(g.random.uniform(0.5, 2, 12)) for _ in range(statistics)]
        return g.unit(operator, x, g.constant_codes([12]), bias, *rest, to=other(g))

    return build


IN_BOTH_FORMS = {
    "add": binary("Add", lambda g: g.codes(IMAGE, 0.0213, 140)),
    "add a constant": binary("Add", lambda g: g.constant_codes([12, 1, 1])),
    "add a constant image": binary("Add", lambda g: g.constant_codes(IMAGE)),
    "add a constant row": binary("Add", lambda g: g.constant_codes([7])),
    "gate": binary("Mul", lambda g: g.codes([2, 12, 1, 1], 0.0041, 3)),
    "scale": binary("Mul", lambda g: g.constant_codes([], 0.0041, 3)),
    "square": lambda g, x: g.unit("Mul", x, x, to=other(g)),
    "sigmoid": lambda g, x: g.unit("Sigmoid", x, to=unit_range(g)),
    "silu": lambda g, x: g.unit("Mul", x, g.unit("Sigmoid", x, to=g.encoding(1 / 7, 0))),
    "leaky": lambda g, x: g.unit("LeakyRelu", x, to=other(g), alpha=0.13),
    "concat": lambda g, x: g.unit("Concat", x, g.codes(IMAGE, 0.0437, 90), x, to=other(g), axis=1),
    "average": pool(strides=[2, 2], pads=[1] * 4),
    "average with pads": pool(pads=[1] * 4, count_include_pad=1),
    "global average": lambda g, x: g.unit("GlobalAveragePool", x, to=g.encoding(0.0043, 77)),
    "max": lambda g, x: g.on_codes("MaxPool", x, kernel_shape=[3, 2], pads=[1] * 4),
    "nearest": lambda g, x: g.on_codes("Resize", x, "", g.constant([1, 1, 2, 3])),
    "concat of codes": lambda g, x: g.on_codes("Concat", x, g.codes(IMAGE), axis=1),
    "split": lambda g, x: split(g, x, [x, x]),
    "slice": lambda g, x: g.on_codes("Slice", x, g.integers(2), g.integers(9), g.integers(1)),
    "pad": lambda g, x: g.on_codes(
        "Pad", x, g.integers(0, 1, 2, 0, 0, 0, 1, 3), x._replace(name=g.constant(77, x.dtype))
    ),
    "reflect": lambda g, x: g.on_codes("Pad", x, g.integers(*[0, 0, 1, 2] * 2), mode="reflect"),
    "transpose": lambda g, x: g.on_codes("Transpose", x, perm=[0, 2, 3, 1]),
}
ONLY_IN_QDQ = {
    "subtract": binary("Sub", lambda g: g.codes(IMAGE, 0.0213, 140)),
    "subtract from a constant": lambda g, x: g.unit("Sub", g.constant_codes([]), x, to=other(g)),
    "divide": binary("Div", lambda g: g.constant(g.random.uniform(1, 2, (12, 1, 1)))),
    "prelu": binary("PRelu", lambda g: g.constant_codes([12, 1, 1], 0.00313)),
    **{
        operator: lambda g, x, operator=operator: g.unit(operator, x, to=g.encoding(0.0171, 60))
        for operator in ("Relu", "Tanh", "HardSwish", "HardSigmoid", "Gelu", "Identity")
    },
    "clip": lambda g, x: g.unit("Clip", x, g.constant(-1), g.constant(2), to=other(g)),
    "mean": lambda g, x: g.unit("ReduceMean", x, g.integers(2, 3), to=other(g), keepdims=0),
    "global max": lambda g, x: g.unit("GlobalMaxPool", x, to=other(g)),
    "rescaled max": lambda g, x: g.unit("MaxPool", x, to=other(g), kernel_shape=[2, 2]),
    "rescaled split": lambda g, x: split(g, x, [other(g), x]),
    "zero pad": lambda g, x: g.unit("Pad", x, g.integers(*[0, 0, 1, 2] * 2), to=other(g)),
    "linear": lambda g, x: g.unit(
        "Resize", x, "", g.constant([1, 1, 2, 2]), to=other(g), mode="linear"
    ),
    "depth to space": lambda g, x: g.unit("DepthToSpace", x, to=other(g), blocksize=2),
    "batch norm": norm("BatchNormalization", 2),
    "instance norm": norm("InstanceNormalization", 0),
}


def behind_a_layer(make):
    def build(g):
        y = make(g, g.exact_layer(g.codes(IMAGE)))
        return y if isinstance(y, list) else [y]

    return build


@both_types
@both_forms
@pytest.mark.parametrize("name", IN_BOTH_FORMS)
def test_operators_in_both_forms(name, qlinear, dtype):
    check_codes(behind_a_layer(IN_BOTH_FORMS[name]), dtype, qlinear)


@both_types
@pytest.mark.parametrize("name", ONLY_IN_QDQ)
def test_operators_in_qdq_form(name, dtype):
    check_codes(behind_a_layer(ONLY_IN_QDQ[name]), dtype)


@pytest.mark.parametrize(("dtype", "result"), [(U8, S8), (S8, U8)])
def test_a_result_of_the_other_type(dtype, result):
    def build(g):
        x, to = g.codes(IMAGE), g.encoding(0.0437, 90, result)
        return [
            g.quantised_conv(x, FILTERS, to),
            g.unit("AveragePool", x, to=to, kernel_shape=[3, 3]),
            g.unit("Add", x, g.codes(IMAGE, 0.0213), to=to),
            *split(g, x, [x, to]),
        ]

    check_codes(build, dtype)


def test_averages_round_ties_to_even():
    g = QuantisedGraph(qlinear=True)
    x = g.codes([1, 1, 8], 1, 0)
    session = plugin_session(g.model(g.unit("AveragePool", x, kernel_shape=[2], strides=[2])))
    (y,) = session.run(None, {x.name: np.array([[[10, 11, 11, 12, 12, 13, 13, 14]]], U8)})
    assert (left_to_cpu(session), y.ravel().tolist()) == ([], [10, 12, 12, 14])


def test_one_constant_with_two_scales():
    def build(g):
        x, c = g.exact_layer(g.codes(IMAGE)), g.constant_codes([12, 1, 1], 0.0113)
        return [g.unit("Add", x, each) for each in (c, c._replace(scale=0.0031))]

    check_codes(build)


def test_a_resize_to_the_size_of_another_tensor():
    g = QuantisedGraph()
    x, skip = g.exact_layer(g.codes(["n", 4, "h", "w"])), g.codes(["n", 4, "y", "x"])
    front = g.node("Shape", g.dequantise(x), end=2)
    sizes = g.node("Concat", front, g.node("Shape", g.dequantise(skip), start=2), axis=0)
    y = g.unit("Resize", x, "", "", sizes)
    check(g, y, feeds=[g.feeds(n=2, h=3, w=4, y=7, x=8)])


@pytest.mark.parametrize("zero_point", ["absent", "constant", "input", "dynamic"])
@pytest.mark.parametrize(("dtype", "weights_zero"), [(U8, 117), (S8, 0)])
@pytest.mark.parametrize("filters", [(9, 6, 5), (6, 1, 3, 3)])
def test_integer_convolution(zero_point, dtype, weights_zero, filters):
    g, rank = QuantisedGraph(), len(filters) - 2
    shape = ["n", 6, *["size"] * rank]
    if zero_point == "dynamic":
        x, scale, zero = "x", "scale", "zero"
        g.node("DynamicQuantizeLinear", g.input(shape))
        g.nodes[0].output[:] = x, scale, zero
    else:
        x, zero = g.codes(shape).name, "" if zero_point == "absent" else g.constant(201, U8)
        zero = g.input([], TensorProto.UINT8) if zero_point == "input" else zero
    w, w_zero = g.filters(filters, 1, dtype)[0].name, g.constant(weights_zero, dtype)
    attributes = {"pads": [2] * rank + [1] * rank, "group": 6 // filters[1]}
    y = g.node("ConvInteger", x, w, zero, w_zero, **attributes)
    session = plugin_session(g.model(y), OPTIMISED)
    assert left_to_cpu(session) == ["DynamicQuantizeLinear"] * (zero_point == "dynamic")

    # Sums this small are exact in float32, on any CPU.
    g.nodes.pop()
    reals = [g.node("DequantizeLinear", a, g.constant(1), b) for a, b in [(x, zero), (w, w_zero)]]
    oracle = cpu_session(g.model(g.node("Conv", *reals, **attributes)))
    for n, size in (1, 11), (3, 2):
        feeds = g.feeds(n=n, size=size)
        (result,), (expected,) = session.run(None, feeds), oracle.run(None, feeds)
        assert result.dtype == np.int32
        np.testing.assert_array_equal(result, expected)
