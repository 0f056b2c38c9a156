"""The driver of scripts/compare, with a NumPy stand-in for the peers, which are not installed."""

import os
import re
import signal
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

if sys.version_info < (3, 10):
    pytest.skip("the driver needs Python 3.10", allow_module_level=True)
if sys.platform != "linux":
    pytest.skip("the driver needs Linux", allow_module_level=True)
sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "bench"))

from compare import analysis, markdown, problem, results
from compare.comparison import Comparison, chosen_layers
from compare.errors import BadInputError, UnsupportedError
from compare.measurement import Effort, Measurement, empty_result
from compare.native import LayerRequest, Shim
from compare.options import parse_options
from compare.peers import onednn
from compare.program import Candidate, Peer, Program
from compare.sampling import Conditions, Sampler
from compare.selection import Selection
from compare.services import PadfuseService, PeerChoice
from compare.worker import WorkerSettings, environment, library_worker
from timing.alternation import Budget
from timing.errors import WorkerError

SMALL = "conv in=1,8,8,4 out=6 kernel=3 pad=1 border=reflect"
WARM = Conditions(threads=1, is_cold=False, sample_seconds=0.0001)


@pytest.fixture
def shim():
    return Path(os.environ["PADFUSE_BENCH"]).resolve().with_name("libpadfuse-compare.so")


def problem_and_output(shim, text):
    service = PadfuseService(shim)
    service.load_layer(LayerRequest(text))
    service.add_padfuse("ours", WARM, direct_only=True)
    loaded = problem.load_problem(service.layers[0]), service.output("ours")
    service.forget_layer()
    return loaded


def evaluate(layer):
    """A dense convolution or max pool, with only the padding that every peer offers."""
    pads = [(0, 0), *((axis.before, axis.after) for axis in layer.axes), (0, 0)]
    padded = np.pad(layer.input, pads, constant_values=0 if layer.has_weights else -np.inf)
    terms = []
    for tap in np.ndindex(*layer.each("kernel")):
        positions = [
            np.arange(axis.output) * axis.stride + j * axis.dilation
            for axis, j in zip(layer.axes, tap)
        ]
        window = padded[np.ix_(range(layer.batch), *positions)]
        terms.append(window @ layer.weights[(slice(None), *tap)].T if layer.has_weights else window)
    output = sum(terms) + layer.bias if layer.has_weights else np.max(terms, axis=0)
    return np.clip(output, *layer.clamp)


@pytest.mark.parametrize(
    "text",
    [
        SMALL,
        "conv in=2,9,11,5 out=7 kernel=3,5 stride=2 pad=same border=zero,circular act=relu",
        "conv in=1,30,4 out=4 kernel=3 dilation=2 pad=causal border=replicate",
        "conv in=1,9,9,4 out=4 kernel=3 pad=-1:2,2:-2 border=symmetric",
        "conv in=1,6,6,2 out=2 kernel=3 pad=1 border=constant value=0.5",
        "maxpool in=1,10,11,3 kernel=3 stride=2 round=ceil",
        "maxpool in=1,12,3 kernel=3 stride=2 pad=1 border=zero",
        "maxpool in=1,12,8,3 size=2",
    ],
)
def test_the_peers_are_given_an_equivalent_layer(shim, text):
    layer, expected = problem_and_output(shim, text)
    for form in problem.planar_forms(layer):
        np.testing.assert_allclose(form.restore(evaluate(form)), expected, atol=1e-4)


QUANTISED = "conv in=1,8,8,4 out=6 kernel=3 pad=1 type=u8 in_quant=0.5:120"
RESCALED = "in=1,8,8,4 kernel=2 stride=2 type=s8 in_quant=1:0 out_quant=2:0"


@pytest.mark.parametrize(
    "keys", ["weights=u8 out_quant=1:99", "weights=s8 out_quant=1:99", "out_type=s8 out_quant=1:-9"]
)
def test_the_peers_are_given_an_equivalent_8bit_layer(shim, keys):
    layer, expected = problem_and_output(shim, f"{QUANTISED} {keys}")
    assert len(np.unique(expected)) > 50
    for form in problem.code_forms(layer):
        centred = replace(
            form,
            input=form.input.astype(int) - form.in_quant.zero_point,
            weights=form.weights.astype(int) - form.weight_zero_point,
        )
        steps = np.rint(np.float32(evaluate(centred)) * form.multipliers)
        limits = np.iinfo(form.input.dtype)
        codes = np.clip(steps + form.out_quant.zero_point, limits.min, limits.max)
        np.testing.assert_array_equal(form.restore(codes.astype(form.input.dtype)), expected)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (f"{QUANTISED} out_type=s32", "int32"),
        (f"{QUANTISED} out_type=f32", "float32"),
        (f"{QUANTISED} out_quant=1:0 residual_quant=1:0", "residual"),
        (f"{QUANTISED} out_quant=1:0 act=silu act_quant=1:9", "activations"),
        (f"{QUANTISED} out_quant=1:0 weights=u8", "zero point"),
        (f"maxpool {RESCALED}", "max pools that rescale"),
        (f"avgpool {RESCALED}", "averages that rescale"),
    ],
)
def test_a_peer_is_never_given_another_8bit_layer(shim, text, reason):
    with pytest.raises(UnsupportedError, match=reason):
        Selection(FixedPeer({}), problem_and_output(shim, text)[0], WARM, None).winners()


@pytest.mark.parametrize(
    ("cap", "name"), [(None, None), ("avx2", "AVX2"), ("avx-vnni", "AVX2_VNNI")]
)
def test_onednn_is_capped_to_the_same_instructions(shim, tmp_path, cap, name):
    settings = WorkerSettings(shim, None, None, tmp_path, threads=1, cap=cap)
    assert environment("onednn", settings).get("ONEDNN_MAX_CPU_ISA") == name


def test_each_probe_has_its_own_peak_and_an_unnamed_one_is_the_fma():
    old, new = layer_result("a/old", [1]), layer_result("a/new", [1])
    old["limits"]["compute_seconds"], new["limits"]["compute_seconds"] = [2], [0.5]
    new["probe"] = "sdot"
    run = {"mode": "int8", "threads": 1, "layers": [old, new]}
    assert analysis.peaks(run) == {"FMA": 1e9, "sdot": 4e9}
    assert (
        "FMA peak was 1.0 GFLOP/s.\nThe integer peak, of `sdot`, was 4.0"
        in markdown.machine_notes(run)
    )


def test_a_mirrored_layer_is_equivalent(shim):
    layer, expected = problem_and_output(shim, "conv in=1,8,8,3 out=4 kernel=3 stride=2 pad=1")
    form = problem.mirrored(layer)
    assert form.each("before") == [0, 0]
    np.testing.assert_allclose(form.restore(evaluate(form)), expected, atol=1e-4)


def test_onednn_and_its_shim_number_the_layouts_alike():
    source = (Path(onednn.__file__).parents[1] / "native/onednn_shim.cpp").read_text()

    def listed(declaration):
        return re.findall(r"[\w:]+", re.search(declaration + r"\s*{(.*?)}", source, re.S)[1])

    names = listed("enum class Layout : int32_t")
    assert [onednn.Layout[name.upper()] for name in names] == list(range(len(onednn.Layout)))
    for width in (16, 8, 4):
        layout = onednn.Layout[f"BLOCKS_OF_{width}"]
        assert listed("array planar")[layout] == f"Tag::nChw{width}c"
        assert listed("array solid")[layout] == f"Tag::nCdhw{width}c"


@pytest.mark.parametrize(("kernel", "is_tried"), [("jit:avx512_core", True), ("ref:any", False)])
def test_onednn_is_offered_blocks_of_16_but_not_for_reference_code(
    shim, monkeypatch, kernel, is_tried
):
    def describe(pointer):
        request = pointer._obj
        source, target = map(onednn.Layout, (request.input_layout, request.output_layout))
        if target is not onednn.Layout.BLOCKS_OF_16:
            return None
        return f"{kernel}, from {source.name}".encode()

    library = SimpleNamespace(onednn_describe=describe, omp_set_num_threads=lambda count: None)
    monkeypatch.setattr(onednn, "load_library", lambda path, signatures: library)
    monkeypatch.setenv("PADFUSE_ONEDNN_SHIM", "unused")
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    layer, _ = problem_and_output(shim, "maxpool in=1,8,8,32 kernel=2 stride=2")
    tried = [candidate.algorithm for candidate in onednn.OneDnn().candidates(layer)]
    offered = [f"{kernel}, from BLOCKS_OF_16", f"{kernel}, from CHANNELS_FIRST"]
    assert tried == (offered if is_tried else [])


class FixedProgram(Program):
    def __init__(self, seconds, output=None):
        self.fixed_seconds, self.fixed_output = seconds, output

    def seconds(self, calls):
        return self.fixed_seconds

    def output(self):
        return self.fixed_output

    def close(self):
        pass


class FixedPeer(Peer):
    def __init__(self, programs):
        self.programs = programs

    def version(self):
        return "1"

    def candidates(self, layer):
        for name, program in self.programs.items():
            yield Candidate(name, layer, lambda setup, program=program: program)

    def overhead(self, layer, copies):
        return FixedProgram(0)


@pytest.mark.parametrize(
    ("wrong_seconds", "winners"),
    [(0.01, [("wrong", False), ("fast", True)]), (1.05, [("fast", True)])],
)
def test_the_fastest_right_candidate_wins(shim, wrong_seconds, winners):
    layer, expected = problem_and_output(shim, SMALL)
    programs = {
        "slow": FixedProgram(1.1, expected),
        "wrong": FixedProgram(wrong_seconds, expected * np.nan),
        "fast": FixedProgram(1, expected),
    }
    found = Selection(FixedPeer(programs), layer, WARM, expected).winners()
    assert [(entrant.candidate.label, entrant.is_right) for entrant in found] == winners


@pytest.mark.parametrize("is_cold", [False, True])
def test_a_sample_is_one_layer_without_the_overhead(is_cold):
    sampler = Sampler(FixedProgram(10), replace(WARM, is_cold=is_cold), 4, FixedProgram(2))
    assert sampler.sample() == 2


def layer_result(name, ours, **peers):
    layer = empty_result(name, SMALL)
    layer["padfuse"] = {"seconds": ours, "multiply_adds": 2e9}
    layer["peers"] = [
        {"peer": peer, "seconds": seconds, "is_right": peer != "ncnn", "error": 0.5}
        for peer, seconds in peers.items()
    ]
    return layer


def test_a_speedup_pairs_rounds_and_ignores_wrong_peers():
    layer = layer_result("a/b", [1, 4, 2], onednn=[2, 8, 100], xnnpack=[3, 12], ncnn=[1, 1, 1])
    assert analysis.speedup(layer) == 2
    assert analysis.speedup(layer, over="xnnpack") == 3
    assert analysis.speedup(layer, over="ncnn") is None
    assert "ncnn differs" in analysis.defects({"layers": [layer]})[0]
    layer["is_quantised"] = True
    assert analysis.defects({"layers": [layer]}) == []


def test_scaling_is_judged_by_the_resource_that_bounds_the_layer():
    layer = layer_result("a/b", [2.5])
    layer["one_thread_seconds"] = [4]
    layer["one_thread_limits"] = {"compute_seconds": [1], "memory_seconds": [1]}
    layer["limits"] = {"compute_seconds": [0.5], "memory_seconds": [0.9]}
    assert analysis.bound(layer) == analysis.Bound("compute", 0.4)
    assert analysis.scaling(layer).efficiency == pytest.approx(0.8)


def options_for(shim, directory, *arguments):
    return parse_options([f"--shim={shim}", f"--work-directory={directory}", *arguments])


def test_a_run_without_peers_survives_json_and_renders(shim, tmp_path):
    layers = [f"--layer=a/conv {SMALL}", "--layer=b/pool maxpool in=1,8,8,4 kernel=2 stride=2"]
    options = options_for(shim, tmp_path, "--peers=none", "--quick", "--threads=1", *layers)
    comparison = Comparison(options, "a command", shim, tmp_path / "log")
    comparison.measure()
    results.save(comparison.results, tmp_path / "results.json")
    loaded = results.load(tmp_path / "results.json")

    assert loaded == comparison.results
    counts = {run["mode"]: len(run["layers"]) for run in loaded["runs"]}
    assert counts == {"warm": 2, "cold": 1, "int8": 2}
    conv, pool = loaded["runs"][0]["layers"]
    assert len(conv["pad_pass_seconds"]) == len(conv["padfuse"]["seconds"]) > 0
    assert pool["pad_pass_seconds"] == []
    assert not any(map(analysis.defects, loaded["runs"]))
    assert "| a/conv " in markdown.document(loaded)


def test_a_worker_is_stopped_when_idle_and_replaced_when_dead(shim, tmp_path):
    settings = WorkerSettings(shim, None, None, tmp_path / "log", threads=1, cap=None)
    worker = library_worker("padfuse", settings)
    try:
        version = worker.call("version")
        assert "(stopped)" in Path(f"/proc/{worker.pid}/status").read_text()
        os.kill(worker.pid, signal.SIGKILL)
        with pytest.raises(WorkerError, match=r"Killed; see .*log"):
            worker.call("version")
        assert worker.call("version") == version
    finally:
        worker.close()


def test_the_default_run_covers_both_lists(shim, tmp_path):
    expected = [
        (name, line.split()[0])
        for name in ("layers.txt", "layers_sampled.txt")
        for line in (Path(__file__).parents[2] / "bench" / name).read_text().splitlines()
        if line and not line.startswith("#")
    ]
    chosen = chosen_layers(Shim(shim), options_for(shim, tmp_path))
    assert [(source, layer.name) for source, layer in chosen] == expected


def test_each_result_names_its_list_even_if_files_share_a_name(shim, tmp_path):
    paths = [tmp_path / name for name in ("x/same.txt", "y/same.txt", "other.txt")]
    for path in paths:
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"a/b {SMALL}\n")
    arguments = [*(f"--layers={path}" for path in paths), f"--layer={SMALL}"]
    options = options_for(shim, tmp_path, "--peers=none", "--quick", "--modes=int8", *arguments)
    comparison = Comparison(options, "", shim, tmp_path / "log")
    comparison.measure()
    sources = [layer["layer_list"] for layer in comparison.results["runs"][0]["layers"]]
    assert sources == [str(paths[0]), str(paths[1]), "other.txt", "--layer"]


class ScriptedPeer:
    """Stands in for a peer's worker, which gives or raises its samples in order."""

    def __init__(self, *samples):
        self.samples = iter(samples)

    def call(self, method, *arguments):
        if method == "prepare":
            return [PeerChoice("only way", error=0, is_right=True)], None
        answer = next(self.samples) if method == "sample" else None
        if isinstance(answer, Exception):
            raise answer
        return answer

    def pin(self, cpus):
        pass

    def unpin(self):
        pass


def test_the_rounds_go_on_without_hopeless_and_crashed_peers(shim, tmp_path):
    settings = WorkerSettings(shim, None, None, tmp_path / "log", threads=1, cap=None)
    request = LayerRequest("conv in=1,8,8,4 out=6 kernel=3")
    with closing(library_worker("padfuse", settings)) as ours:
        workers = {
            "padfuse": ours,
            "best": ScriptedPeer(1, 1, 1, 1, 1),
            "once close": ScriptedPeer(9, 2, 9, 9, 9),
            "hopeless": ScriptedPeer(3, 3, 3),
            "crashing": ScriptedPeer(2, WorkerError("Killed")),
        }
        result = Measurement(workers, "a/b", request, WARM).run(Effort(Budget(0, 5), 0.0001))
    counts = {peer["peer"]: len(peer["seconds"]) for peer in result["peers"]}
    assert counts == {"best": 5, "once close": 5, "hopeless": 3}
    assert len(result["padfuse"]["seconds"]) == 5
    assert result["failed"] == {"crashing": "Killed"}


@pytest.mark.parametrize(
    "argument",
    [
        "--threads=0",
        "--modes=hot",
        "--peers=onednn,",
        "--filter=(",
        "--filter=no such layer",
        "--isa=mmx",
        "--layer=conv in=1,2,2,1 out=1 kernel=3",
        "--colour",
    ],
)
def test_a_bad_option_is_named(shim, tmp_path, argument):
    with pytest.raises(BadInputError, match=argument.partition("=")[0]):
        Comparison(
            options_for(shim, tmp_path, "--peers=none", argument), "", shim, tmp_path / "log"
        )


@pytest.mark.parametrize("contents", ["", "[1]", '{"format": 0}'])
def test_other_files_are_not_taken_for_results(tmp_path, contents):
    (tmp_path / "other.json").write_text(contents)
    with pytest.raises(BadInputError, match=r"other\.json"):
        results.load(tmp_path / "other.json")
