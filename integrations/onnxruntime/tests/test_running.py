"""Dynamic shapes, threads, concurrent runs and faults."""

import os
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from harness import (
    INFO,
    Graph,
    assert_close,
    check,
    cpu_session,
    left_to_cpu,
    plugin_session,
)
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument


@pytest.fixture
def block():
    g = Graph()
    x = g.input(["n", 40, "h", "w"])
    y = g.node("Relu", g.conv(g.pad(x, [1, 1], [1, 1], "edge"), 40, 24))
    y = g.node("Concat", g.node("Add", g.same_conv(y, 24, 40), x), y, axis=1)
    return g, (y, g.node("GlobalAveragePool", y))


def test_more_shapes_than_the_cache_holds(block):
    g, outputs = block
    feeds = [g.feeds(n=1 + i % 3, h=1 + i, w=1 + i % 5) for i in range(20)]
    check(g, *outputs, feeds=feeds + feeds[::-1])


def test_an_empty_batch(block):
    g, outputs = block
    session = check(g, *outputs, feeds=[g.feeds(n=1, h=4, w=5)])
    shapes = [result.shape for result in session.run(None, g.feeds(n=0, h=4, w=5))]
    assert shapes == [(0, 64, 4, 5), (0, 64, 1, 1)]


def test_a_pool_of_any_channel_count_is_left():
    g = Graph()
    y = g.node("MaxPool", g.input([2, "c", 6]), kernel_shape=[3])
    check(g, y, left=["MaxPool"], region_count=0, feeds=[g.feeds(c=5)])


@pytest.mark.parametrize(("counts_pads", "average"), [(0, 3), (1, 15 / 7)])
def test_a_window_that_turns_out_longer_than_its_input(counts_pads, average):
    g = Graph(opset=17)
    x = g.input([1, 1, "w"])
    y = g.node("Conv", x, g.constant([[[1]]]))
    y = g.node("AveragePool", y, kernel_shape=[7], strides=[7], count_include_pad=counts_pads)
    feeds = {x: np.float32([[[1, 2, 3, 4, 5]]])}
    [result] = check(g, y, feeds=[feeds]).run(None, feeds)
    assert result.tolist() == [[[pytest.approx(average)]]]


@pytest.mark.parametrize("stride", [2, 3, 7])
@pytest.mark.parametrize(
    ("operator", "attributes"),
    [
        ("MaxPool", {}),
        ("MaxPool", {"ceil_mode": 1}),
        ("LpPool", {}),
        ("AveragePool", {"ceil_mode": 1}),
        ("AveragePool", {"count_include_pad": 1}),
    ],
)
@pytest.mark.parametrize(("rank", "opset"), [(1, 17), (1, 22), (2, 17)])
def test_short_inputs_of_pools(rank, operator, attributes, stride, opset):
    g = Graph(opset)
    x = g.conv(g.input([1, 4, *"hw"[:rank]]), 4, 16, [1] * rank)
    y = g.node(operator, x, kernel_shape=[7] * rank, strides=[stride] * rank, **attributes)
    check(g, y, feeds=[g.feeds(h=size, w=9) for size in (4, 5, 6, 7)])


def test_an_empty_input_that_is_padded_gives_the_bias():
    g = Graph()
    bias = g.normal(8)
    x = g.pad(g.input([1, 64, "t"]), [3], [3])
    y = g.node("Conv", x, g.weights(8, 64, 6), g.constant(bias))
    session = check(g, y, feeds=[g.feeds(t=0), g.feeds(t=5)])
    np.testing.assert_array_equal(session.run(None, g.feeds(t=0))[0], bias.reshape(1, 8, 1))


@pytest.mark.parametrize(
    ("size", "build"),
    [
        (0, lambda g, x: g.conv(x, 4, 4, [2], pads=[1, 1])),
        (0, lambda g, x: g.deconv(x, 4, 4, [3])),
        (0, lambda g, x: g.node("ReduceMean", x, g.integers(2))),
        (0, lambda g, x: g.norm("InstanceNormalization", x, 4)),
        (0, lambda g, x: g.node("Resize", x, "", g.constant([1, 1, 2]))),
        (2, lambda g, x: g.node("Resize", x, "", g.constant([1, 1, 0.2]))),
        (3, lambda g, x: g.pad(x, [-4], [2], value=1.5)),
        (3, lambda g, x: g.pad(x, [-2], [-1])),
        (2, lambda g, x: g.pad(x, [3], [5], "wrap")),
    ],
)
def test_tensors_that_turn_out_empty_or_short(size, build):
    g = Graph()
    y = g.conv(g.pad(build(g, g.input([1, 4, "t"])), [1], [1]), 4, 4, [2])
    check(g, y, feeds=[g.feeds(t=size), g.feeds(t=10)])


@pytest.mark.parametrize(("large", "small"), [([256], [1]), ([40, 40], [1, 1])])
def test_the_first_size_does_not_fix_the_algorithm(large, small, capfd):
    g = Graph()
    rank = len(large)
    y = g.conv(g.input([1, 256, *"hw"[:rank]]), 256, 256, [3] * rank, pads=[1] * 2 * rank)

    def multiply_adds(*order):
        session = plugin_session(g.model(y), log=INFO)
        for sizes in order:
            session.run(None, {"x0": g.normal(1, 256, *sizes)})
        return list(map(int, re.findall(r"with (\d+) multiply-adds", capfd.readouterr().err)))

    large_first, small_second = multiply_adds(large, small)
    small_first, large_second = multiply_adds(small, large)
    assert max(small_first, small_second) <= 256 * 256 * 3**rank
    assert max(large_first, large_second) < 256 * 256 * 3**rank * np.prod(large) * 0.75


def test_inputs_are_not_written():
    g = Graph()
    x = g.input([1, 1, 6, 6])
    y = g.same_conv(g.node("Add", g.same_conv(g.input([1, 4, 6, 6]), 4, 1), x), 1, 4)
    feeds = g.feeds()
    before = feeds[x].copy()
    check(g, y, feeds=[feeds])
    np.testing.assert_array_equal(feeds[x], before)


@pytest.mark.parametrize("threads", [1, 2, 3, 8])
def test_threads_change_no_bit(block, threads, capfd):
    g, outputs = block
    feeds = g.feeds(n=2, h=48, w=40)
    alone = check(g, *outputs, feeds=[feeds]).run(None, feeds)
    session = plugin_session(g.model(*outputs), threads=threads, log=INFO)
    assert left_to_cpu(session) == []

    # On a busy machine the pool's threads may be slow to show themselves.
    expected = min(threads, 2, len(os.sched_getaffinity(0)))
    learnt = [1]
    for run in range(2000):
        for result, wanted in zip(session.run(None, feeds), alone, strict=True):
            np.testing.assert_array_equal(result, wanted)
        learnt += map(int, re.findall(r"over (\d+) threads", capfd.readouterr().err))
        if run >= 3 and max(learnt) >= expected:
            break
    assert expected <= max(learnt) <= threads


@pytest.mark.parametrize("threads", [1, 2])
def test_concurrent_runs(block, threads):
    g, outputs = block
    model = g.model(*outputs)
    feeds = [g.feeds(n=1, h=4 + i, w=16) for i in range(24)]
    oracle = cpu_session(model)
    expected = [oracle.run(None, feed) for feed in feeds]
    session = plugin_session(model, threads=threads)
    assert left_to_cpu(session) == []
    order = g.random.integers(len(feeds), size=200)
    with ThreadPoolExecutor(6) as pool:
        all_results = pool.map(lambda i: session.run(None, feeds[i]), order)
        for i, results in zip(order, all_results, strict=True):
            assert_close(results, expected[i])


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        ([(1, 5, 6), (1, 4, 4), (1, 2, 4)], "input 'x0': "),
        ([(1, 4, 2), (1, 4, 4), (1, 2, 4)], "Conv 'Conv0': "),
        ([(1, 4, 6), (1, 4, 5), (1, 2, 5)], "Add 'Add1': "),
        ([(1, 4, 6), (1, 4, 4), (1, 2, 5)], "Concat 'Concat2': "),
    ],
)
def test_a_shape_fault_is_an_error_and_leaves_the_session_usable(shapes, message):
    g = Graph()
    inputs = g.input([1, "c", "w"]), g.input([1, 4, "u"]), g.input([1, 2, "v"])
    conv = g.conv(inputs[0], 4, 4, [3])
    y = g.node("Concat", g.node("Add", conv, inputs[1]), inputs[2], axis=1)
    model = g.model(y)
    session = plugin_session(model)
    assert left_to_cpu(session) == []
    with pytest.raises(InvalidArgument, match=f"padfuse: .*{message}"):
        session.run(None, {x: g.normal(*shape) for x, shape in zip(inputs, shapes, strict=True)})
    feeds = g.feeds(c=4, w=6, u=4, v=4)
    assert_close(session.run(None, feeds), cpu_session(model).run(None, feeds))


def test_an_input_of_undeclared_rank():
    g = Graph()
    x = g.input(None)
    session = check(g, g.conv(x, 4, 4), feeds=[{x: g.normal(1, 4, 5, 5)}])
    with pytest.raises(InvalidArgument, match="input 'x0': must be float32 with 4 dimensions"):
        session.run(None, {x: g.normal(1, 4, 5)})
