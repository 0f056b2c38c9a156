"""The settings for memory, initializers and saved models."""

import re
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
    assert_close,
    check,
    cpu_session,
    left_to_cpu,
    open_session,
    packed_sizes,
    plugin_options,
    plugin_session,
    refusals,
    regions,
    session_options,
)
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidArgument

MEGABYTE = 2**20


def session_replacing(model, **replacements):
    """The session borrows the values, so the caller must keep them."""
    options = plugin_options()
    values = {n: ort.OrtValue.ortvalue_from_numpy(array) for n, array in replacements.items()}
    for name, value in values.items():
        options.add_initializer(name, value)
    session = open_session(model, options)
    assert left_to_cpu(session) == []
    return session, values


@pytest.mark.parametrize("size", [3, "t"])
def test_weights_that_add_initializer_replaces(size):
    g = Graph()
    x, weights = g.input([1, 64, size]), g.constant(np.zeros((64, 64, 3)))
    model = g.model(g.node("Conv", x, weights))
    session, _values = session_replacing(model, **{weights: np.ones((64, 64, 3), np.float32)})
    [result] = session.run(None, {x: np.ones((1, 64, 3), np.float32)})
    assert result.ravel().tolist() == [192] * 64


def test_other_data_that_add_initializer_replaces():
    g = Graph()
    x, bias, factor, term = g.input([1, 1, 2]), *map(g.constant, [[0], 0, [[[0, 0]]]])
    y = g.node("Add", g.node("Mul", g.node("Conv", x, g.constant([[[1]]]), bias), factor), term)
    replacements = {bias: [1], factor: 10, term: [[[1, 2]]]}
    arrays = {name: np.array(numbers, np.float32) for name, numbers in replacements.items()}
    session, _values = session_replacing(g.model(y), **arrays)
    assert session.run(None, {x: np.float32([[[2, 3]]])})[0].tolist() == [[[31, 42]]]


def test_a_replaced_bound_is_an_error_unless_it_is_the_same():
    g = Graph()
    x, bound = g.input([1, 1, 2]), g.constant(1)
    model = g.model(g.node("Clip", g.node("Conv", x, g.constant([[[1]]])), bound))
    feeds = {x: np.float32([[[0, 3]]])}
    session, _values = session_replacing(model, **{bound: np.array(1, np.float32)})
    assert session.run(None, feeds)[0].tolist() == [[[1, 3]]]
    session, _values = session_replacing(model, **{bound: np.array(2, np.float32)})
    with pytest.raises(InvalidArgument, match=f"initializer '{bound}': add_initializer can"):
        session.run(None, feeds)


def chain(g, weights, between=None):
    x = g.input([1, 64, 16, 16])
    for name in weights:
        x = g.node("Tanh", g.node("Conv", x, name, pads=[1] * 4))
        x = g.node(between, x) if between else x
    return x


@pytest.mark.parametrize("between", [None, "Neg"])
def test_a_shared_weight_is_packed_once(between, capfd):
    sizes = []
    for uses in 1, 32:
        g = Graph()
        y = chain(g, [g.weights(64, 64, 3, 3)] * uses, between)
        left = [between] * uses if between else []
        check(g, y, left=left, region_count=len(left) or 1, log=INFO)
        sizes.append(packed_sizes(capfd.readouterr().err))
    assert sizes[0] == sizes[1]


def test_regions_that_share_only_a_weight_keep_their_own_nodes():
    g = Graph()
    x, weights = g.input([1, 8, "h", "w"]), g.weights(8, 8, 3, 3)
    for pads, slope in [(1, 0.1), (1, 0.2), (0, 0.2), (1, 0.1)]:
        x = g.node("Conv", x, weights, pads=[pads] * 4)
        x = g.node("Neg", g.node("LeakyRelu", x, alpha=slope))
    check(g, x, left=["Neg"] * 4, region_count=4, feeds=[g.feeds(h=6, w=7)])


@pytest.mark.parametrize(("between", "region_count"), [(None, 1), ("Neg", 4)])
def test_max_packed_size_caps_all_regions_together(between, region_count, capfd):
    g = Graph()
    y = chain(g, [g.weights(64, 64, 3, 3) for _ in range(4)], between)
    options = {"left": [between] * 4 if between else [], "region_count": region_count, "log": INFO}
    cap = int(1.25 * 4 * (64 * 64 * 3 * 3 * 4))
    check(g, y, **options)
    assert sum(packed_sizes(capfd.readouterr().err)) > cap
    check(g, y, max_packed_size=str(cap), **options)
    assert 0 < sum(packed_sizes(capfd.readouterr().err)) <= cap


@pytest.mark.parametrize("first", [1, 7, 40])
def test_max_packed_size_holds_for_any_first_size(first, capfd):
    g = Graph()
    y = g.same_conv(g.input([1, 64, "h", "w"]), 64, 64)
    cap = int(1.25 * (64 * 64 * 3 * 3 * 4))
    feeds = [g.feeds(h=size, w=size) for size in (first, 20)]
    check(g, y, feeds=feeds, max_packed_size=str(cap), log=INFO)
    assert 0 < max(packed_sizes(capfd.readouterr().err)) <= cap


def test_weights_that_do_not_fit_max_packed_size_are_left(capfd):
    g = Graph()
    y = g.same_conv(g.input([1, 64, 16, 16]), 64, 64)
    check(g, y, left=["Conv"], region_count=0, max_packed_size="1000", log=INFO)
    assert "max_packed_size" in refusals(capfd.readouterr().err)[y]


@pytest.fixture
def large_arena():
    """A norm needs all of its input, so no band can keep that from the arena: it takes 64 MB."""
    g = Graph()
    y = g.norm("InstanceNormalization", g.conv(g.input([1, 1, 512, 512]), 1, 64, (1, 1)), 64)
    return g.model(g.conv(y, 64, 1, (1, 1))), g.feeds()


def resident_size():
    status = Path("/proc/self/status").read_text(encoding="utf-8")
    return int(re.search(r"VmRSS:\s*(\d+) kB", status)[1]) * 1024


@pytest.mark.process_memory
@pytest.mark.parametrize("setting", ["default", "no arena", "shrinkage"])
def test_the_arena_obeys_the_session(large_arena, setting):
    model, feeds = large_arena
    options, run_options = plugin_options(), ort.RunOptions()
    options.enable_cpu_mem_arena = setting != "no arena"
    if setting == "shrinkage":
        run_options.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
    session = open_session(model, options)
    assert left_to_cpu(session) == []
    before = resident_size()
    session.run(None, feeds, run_options)
    assert (resident_size() - before > 32 * MEGABYTE) == (setting == "default")


def advised_size():
    """The bytes of this process that have asked for huge pages."""
    maps = Path("/proc/self/smaps").read_text(encoding="utf-8")
    sizes = re.findall(r"^Size: *(\d+) kB", maps, re.MULTILINE)
    flags = re.findall(r"^VmFlags:(.*)", maps, re.MULTILINE)
    return sum(int(size) * 1024 for size, line in zip(sizes, flags, strict=True) if " hg" in line)


@pytest.mark.process_memory
@pytest.mark.parametrize("huge_pages", ["0", "1"])
def test_huge_pages(large_arena, huge_pages):
    if not Path("/sys/kernel/mm/transparent_hugepage").exists():
        pytest.skip("this kernel has no transparent huge pages")
    model, feeds = large_arena
    session = plugin_session(model, huge_pages=huge_pages)
    before = advised_size()
    session.run(None, feeds)
    assert (advised_size() - before > 32 * MEGABYTE) == (huge_pages == "1")


@pytest.fixture
def residual_blocks():
    g = Graph()
    x = g.input([1, 64, 16, 16])
    for _ in range(2):
        y = g.same_conv(g.node("Relu", g.same_conv(x, 64, 64)), 64, 64)
        x = g.node("Relu", g.node("Add", y, x))
    model, feeds = g.model(x), g.feeds()
    return model, feeds, cpu_session(model).run(None, feeds)


def test_saving_a_context_model(residual_blocks, tmp_path, capfd):
    model, feeds, expected = residual_blocks
    options = plugin_options(log=WARNING)
    options.add_session_config_entry("ep.context_enable", "1")
    options.add_session_config_entry("ep.context_file_path", str(tmp_path / "context.onnx"))
    assert_close(open_session(model, options).run(None, feeds), expected)
    assert "claims nothing under ep.context_enable" in capfd.readouterr().err


def test_the_model_compiler(residual_blocks):
    model, feeds, expected = residual_blocks
    compiled = ort.ModelCompiler(plugin_options(), model.SerializeToString()).compile_to_bytes()
    session = plugin_session(onnx.load_from_string(compiled))
    assert left_to_cpu(session) == []
    assert_close(session.run(None, feeds), expected)


def test_an_optimised_model_is_saved_without_the_plugin(residual_blocks, tmp_path):
    model, feeds, expected = residual_blocks
    path = str(tmp_path / "optimised.onnx")
    options = plugin_options(OPTIMISED)
    options.optimized_model_filepath = path
    with pytest.raises(Fail, match="compiled nodes"):
        open_session(model, options)

    options = session_options(ort.GraphOptimizationLevel.ORT_ENABLE_EXTENDED)
    options.optimized_model_filepath = path
    open_session(model, options)
    saved = onnx.load(path)
    assert "FusedConv" in {node.op_type for node in saved.graph.node}
    session = plugin_session(saved, OPTIMISED, claim_all="0")
    assert (len(regions(session)), left_to_cpu(session)) == (1, [])
    assert_close(session.run(None, feeds), expected)
