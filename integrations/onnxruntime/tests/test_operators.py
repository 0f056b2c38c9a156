"""Single convolutions and pools have ONNX's meaning, or stay with the CPU provider."""

import numpy as np
import pytest
from harness import INFO, WARNING, Graph, check, left_to_cpu, plugin_session, refusals
from onnx import TensorProto, helper

WINDOWS = ["Conv", "ConvTranspose", "MaxPool", "AveragePool", "LpPool"]
CEIL = {"ceil_mode": 1, "strides": [2]}


def window(g, operator, x, channels, kernel, **attributes):
    if operator == "Conv":
        return g.conv(x, channels, 6, kernel, **attributes)
    if operator == "ConvTranspose":
        return g.deconv(x, channels, 6, kernel, **attributes)
    return g.node(operator, x, kernel_shape=kernel, **attributes)


def random_attributes(random, operator, kernel):
    def each(low, highs):
        return [int(random.integers(low, high + 1)) for high in highs]

    attributes = {"strides": each(1, kernel)}
    auto_pad = str(random.choice(["NOTSET", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"]))
    if auto_pad == "NOTSET":
        attributes["pads"] = each(0, [k - 1 for k in kernel * 2])
    else:
        attributes["auto_pad"] = auto_pad
    if operator == "ConvTranspose" or not auto_pad.startswith("SAME"):
        attributes["dilations"] = each(1, [2] * len(kernel))
    if operator == "ConvTranspose" and not auto_pad.startswith("SAME"):
        attributes["output_padding"] = each(0, [s - 1 for s in attributes["strides"]])
    if operator.startswith("Conv"):
        attributes["group"] = int(random.choice([1, 2, 3, 6]))
    else:
        attributes["ceil_mode"] = int(random.integers(2))
    if operator == "AveragePool":
        attributes["count_include_pad"] = 0 if attributes["ceil_mode"] else int(random.integers(2))
    if operator == "LpPool":
        attributes["p"] = int(random.integers(1, 4))
    return attributes


@pytest.mark.parametrize("rank", [1, 2, 3])
@pytest.mark.parametrize("operator", WINDOWS)
def test_random_windows(operator, rank):
    for seed in range(40):
        g = Graph(seed=seed)
        kernel = g.random.integers(1, 5, rank).tolist()
        x = g.input([2, 6, *g.random.integers(7, 12, rank).tolist()])
        attributes = random_attributes(g.random, operator, kernel)
        check(g, window(g, operator, x, 6, kernel, **attributes))


@pytest.mark.parametrize("sizes", [[7], [5, 6], [3, 4, 5], [1, 1]])
@pytest.mark.parametrize("operator", ["GlobalMaxPool", "GlobalAveragePool", "GlobalLpPool"])
def test_global_pools(operator, sizes):
    g = Graph(opset=17)
    check(g, g.node(operator, g.input([2, 5, *sizes])))


@pytest.mark.parametrize("auto_pad", ["NOTSET", "SAME_UPPER", "SAME_LOWER"])
@pytest.mark.parametrize("size", [[9, 11], [8, 10], [6, 9], [10, 12]])
def test_output_shape(size, auto_pad):
    g = Graph()
    x = g.input([1, 4, 4, 5])
    check(g, g.deconv(x, 4, 3, strides=[2, 2], output_shape=size, auto_pad=auto_pad))


def test_same_padding_with_a_gap_of_one():
    g = Graph()
    x = g.input([1, 4, "h", "w"])
    y = g.conv(x, 4, 4, (1, 1), strides=[2, 2], auto_pad="SAME_UPPER")
    check(g, y, feeds=[g.feeds(h=8, w=7)])


@pytest.mark.parametrize("auto_pad", ["SAME_UPPER", "SAME_LOWER"])
def test_same_padding_with_output_padding(auto_pad):
    g = Graph()
    x = g.input([1, 4, "h", "w"])
    y = g.deconv(x, 4, 3, (3, 4), strides=[2, 2], output_padding=[1, 1], auto_pad=auto_pad)
    check(g, y, feeds=[g.feeds(h=4, w=5)])


def test_no_bias():
    g = Graph()
    check(g, g.node("Conv", g.input([1, 4, 6, 6]), g.weights(5, 4, 3, 3)))


@pytest.mark.parametrize(
    ("operator", "opset", "size", "kernel", "attributes", "reason"),
    [
        ("MaxPool", 22, "w", 2, {"auto_pad": "SAME_UPPER", "dilations": [2]}, "with dilation"),
        ("Conv", 22, "w", 1, {"auto_pad": "SAME_UPPER", "strides": [4]}, "with gaps"),
        ("AveragePool", 22, "w", 1, {"auto_pad": "SAME_UPPER", "strides": [4]}, "with gaps"),
        ("ConvTranspose", 22, "w", 1, {"auto_pad": "SAME_LOWER", "strides": [2]}, "with gaps"),
        ("ConvTranspose", 22, "w", 3, {"output_shape": [10]}, "size is not fixed"),
        ("MaxPool", 12, "w", 1, CEIL, "for ceil_mode"),
        ("AveragePool", 22, 8, 3, {**CEIL, "count_include_pad": 1}, "with ceil_mode"),
        ("MaxPool", 22, 1, 2, {"dilations": [2], "pads": [1, 1]}, "step over"),
    ],
)
def test_left_to_the_cpu_provider(operator, opset, size, kernel, attributes, reason, capfd):
    g = Graph(opset)
    y = window(g, operator, g.input([1, 2, size]), 2, [kernel], **attributes)
    check(g, y, left=[operator], region_count=0, feeds=[g.feeds(w=8)], log=INFO)
    assert reason in refusals(capfd.readouterr().err)[y]


def test_follow_onnx_takes_what_the_cpu_provider_gets_wrong():
    g = Graph()
    x = g.input([1, 1, 5])
    y = g.node("MaxPool", x, kernel_shape=[2], dilations=[2], auto_pad="SAME_UPPER")
    session = plugin_session(g.model(y), claim_all="0", follow_onnx="1")
    assert left_to_cpu(session) == []
    assert session.run(None, {x: np.float32([[[1, 2, 3, 4, 5]]])})[0].tolist() == [
        [[2, 3, 4, 5, 4]]
    ]


@pytest.mark.parametrize(("follow_onnx", "maxima"), [("0", [3, 5, 6]), ("1", [3, 5])])
def test_valid_padding_with_ceil_mode(follow_onnx, maxima):
    g = Graph()
    x = g.input([1, 1, 6])
    y = g.node("MaxPool", x, kernel_shape=[3], auto_pad="VALID", **CEIL)
    session = plugin_session(g.model(y), follow_onnx=follow_onnx)
    assert left_to_cpu(session) == []
    assert session.run(None, {x: np.float32([[[1, 2, 3, 4, 5, 6]]])})[0].tolist() == [[maxima]]


@pytest.mark.parametrize(("follow_onnx", "average", "warnings"), [("0", 2.5, 0), ("1", 0.1, 1)])
def test_follow_onnx_warns_of_a_window_that_was_a_global_average(
    follow_onnx, average, warnings, capfd
):
    g = Graph()
    x = g.input([1, 1, "w"])
    y = g.node(
        "AveragePool", x, kernel_shape=[100], strides=[100], ceil_mode=1, count_include_pad=1
    )
    session = plugin_session(g.model(y), follow_onnx=follow_onnx, log=WARNING)
    assert capfd.readouterr().err.count("no longer a global average") == warnings
    assert session.run(None, {x: np.float32([[[1, 2, 3, 4]]])})[0].item() == pytest.approx(average)


@pytest.mark.parametrize(("opset", "left"), [(27, []), (28, ["DepthToSpace"])])
def test_a_newer_version_of_an_operator_is_left(opset, left, capfd):
    g = Graph(opset)
    y = g.node("DepthToSpace", g.conv(g.input([1, 4, 5, 5]), 4, 8), blocksize=2)
    check(g, y, left=left, log=INFO)
    assert ("newer than the plugin" in refusals(capfd.readouterr().err).get(y, "")) == bool(left)


def test_weights_that_a_run_may_replace_are_left_with_one_warning(capfd):
    g = Graph()
    y = g.input([1, 2, 8])
    for _ in range(2):
        weights = g.weights(2, 2, 3)
        y = g.node("Conv", y, weights)
        g.inputs.append(helper.make_tensor_value_info(weights, TensorProto.FLOAT, [2, 2, 3]))
    check(g, y, left=["Conv", "Conv"], region_count=0, log=WARNING)
    assert capfd.readouterr().err.count("keep_initializers_as_inputs=False") == 1


def test_other_types_are_left():
    g = Graph(opset=12)
    x = g.input([1, 1, 4], TensorProto.DOUBLE)
    session = plugin_session(g.model(g.node("MaxPool", x, kernel_shape=[3])))
    assert left_to_cpu(session) == ["MaxPool"]
    assert session.run(None, {x: np.float64([[[1, 4, 2, 3]]])})[0].tolist() == [[[4, 4]]]
