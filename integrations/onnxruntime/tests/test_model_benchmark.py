"""The measuring part of scripts/onnx-models, on small models made here."""

import importlib.util
import json
import math
import os
import signal
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
sys.path.insert(0, str(Path(__file__).resolve().parents[3] / "bench"))

from models.__main__ import main
from models.agreement import relative_difference, top_classes
from models.contenders import Contender, Setup
from models.errors import BadInputError, RunError
from models.inputs import made_up_inputs
from models.measurement import reference_outputs
from models.options import parse_options
from models.quantise import static
from models.result import Result
from models.rounding import rounding_of
from models.session import Cost
from models.shares import PROVIDER, Node, Profile, shares_of
from models.speed import summarise
from models.tables import sections
from models.worker import start_worker

CPU = "CPUExecutionProvider"
ORT, PLUGIN, OPENVINO, SMALL_PAGES = Contender
SIZES = {"batch": 1, "x:3": 24}


def save_model(directory, body):
    signature = "(float[batch, 16, 16, ?] x) => (float[batch, 16, ?, ?] y)"
    model = onnx.parser.parse_model(
        f'<ir_version: 9, opset_import: ["": 18]> small {signature} {{ {body} }}'
    )
    weights = np.random.default_rng(0).standard_normal((16, 16, 3, 3), np.float32)
    if "Conv" in body:
        model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    onnx.save(model, directory / "small.onnx")
    return directory / "small.onnx"


@pytest.fixture
def model_file(tmp_path):
    return save_model(tmp_path, "c = Conv(x, w) r = Relu(c) y = Softsign(r)")


@pytest.mark.parametrize(
    ("actual", "expected", "difference"),
    [
        ([2, -4], [1, -4], 0.25),
        ([0, 0], [0, 0], 0),
        ([1, 0], [0, 0], math.inf),
        ([math.nan, 1], [1, 1], math.inf),
        ([1, 1], [math.nan, 1], math.inf),
        ([math.nan, 3], [math.nan, 2], 0.5),
        ([1], [1, 1], math.inf),
    ],
)
def test_difference_is_that_of_the_worst_output(actual, expected, difference):
    large = np.full(3, 1e6)
    assert relative_difference([large, np.array(actual)], [large, np.array(expected)]) == difference


def test_top_classes_are_in_order():
    assert top_classes([np.array([[3, 9, 0, 7, 8, 1, 5]])], 5) == [1, 4, 3, 6, 0]


def test_speed_up_pairs_the_times_of_a_round():
    timing = summarise({ORT: [2, 4, 2, 8, 6], PLUGIN: [1, 2, 4, 4, 3]})
    assert (timing.seconds, timing.speed_up) == ({ORT: 4, PLUGIN: 3}, 2)
    assert timing.huge_page_gain is None


@pytest.mark.parametrize(("faster", "slower"), [(ORT, OPENVINO), (OPENVINO, ORT)])
def test_speed_up_is_over_one_rival_the_faster(faster, slower):
    rounds = {faster: [6, 6, 9], slower: [4, 8, 8], PLUGIN: [2, 2, 2], SMALL_PAGES: [3, 3, 3]}
    timing = summarise(rounds)
    assert (timing.faster_rival, timing.speed_up) == (faster, 3)
    assert (timing.speed_up_without_huge_pages, timing.huge_page_gain) == (2, 1.5)


def made_up_result(model, family, speed_up, openvino_difference=0):
    rounds = {ORT: [100], OPENVINO: [speed_up], PLUGIN: [1], SMALL_PAGES: [2]}
    return Result(
        model=model,
        family=family,
        weights="random",
        input_shapes={"x": (1, 3)},
        threads=1,
        differences={ORT: 0, PLUGIN: 0, OPENVINO: openvino_difference},
        same_top_classes=None,
        shares=None,
        timing=summarise(rounds),
        costs={
            each: Cost(n / 1e3, n / 1e2, n << 20)
            for n, each in enumerate((ORT, OPENVINO, PLUGIN), 1)
        },
        absences=[],
    )


def test_tables_sum_up_each_family_and_keep_the_contenders_apart():
    cases = [("a", "mobile", 2), ("b", "mobile", 1), ("c", "dense", 5), ("d", "mobile", 32)]
    families, speed, costs, _ = sections([made_up_result(*case) for case in cases])
    assert "| mobile | 1 | 3 | **4.00x** | 2.00x | 1.00x, b | 2.00x | 2.00x |" in families
    assert "| dense | 1 | 1 | **5.00x** |" in families
    assert "| c | 1 | 100000.00 | 5000.00 | 1000.00 | **5.00x** (5.00-5.00) | 2.50x |" in speed
    assert "ONNX Runtime / OpenVINO / plugin" in costs
    assert "| a | 1 | 1 / 2 / 3 | 10 / 20 / 30 | 1 / 2 / 3 |" in costs


def test_a_wrong_result_of_openvino_is_a_fault():
    result = made_up_result("a", "dense", 1, openvino_difference=1e-2)
    (fault,) = result.faults(1e-4)
    assert fault.startswith("OpenVINO: the outputs differ by 1.0e-02")
    assert result.faults(1e-1) == []


@pytest.mark.parametrize(
    ("arguments", "names"),
    [
        (["--filter=unet,YOLO"], ["yolov8n", "unet", "yolov8n-u8"]),
        (["--filter=yolov8n-", "--scheme=s8", "--scale=2"], ["yolov8n-scale2-s8"]),
        (["--filter=rest", "--width=0.5"], ["convnext_tiny-width0.5"]),
        (["--filter=whisper,melgan", "--scale=2"], ["melgan-scale2"]),
    ],
)
def test_options_choose_models_and_variants(tmp_path, arguments, names):
    options = parse_options([f"--work-directory={tmp_path}", *arguments])
    assert [model.name for model in options.models] == names


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--filter=unet,nothing"], "'nothing' matches none"),
        (["--filter=piper", "--width=2"], "suits none"),
        (["--scale=0"], "not above 0"),
        ([__file__, "--scale=2"], "for the built-in models"),
        (["--extras=plugin"], "not 'none' or some of"),
        (["--json=same.md"], "both name"),
    ],
)
def test_bad_options_are_refused(tmp_path, capsys, arguments, message):
    with pytest.raises(SystemExit, match="2"):
        parse_options([f"--work-directory={tmp_path}", *arguments])
    assert message in capsys.readouterr().err


def test_an_activation_is_claimable_only_where_it_was_claimed():
    fused, alone = Node("fused", "Relu", CPU), Node("alone", "Relu", CPU)
    baseline = Profile(
        [], {Node("c", "Conv", CPU): 5, Node("r", "ReorderOutput", CPU): 1, fused: 1, alone: 3}
    )
    offered = [Node("c", "Conv", PROVIDER), Node("fused", "Relu", PROVIDER), alone]
    shares = shares_of(baseline, Profile(offered, {Node("region", "0", PROVIDER): 3, alone: 1}))
    assert (shares.claimed_nodes, shares.offered_nodes, shares.regions) == (2, 3, 1)
    assert shares.claimable_time == pytest.approx(0.7)
    assert shares.time_left_with_cpu == {"Relu": 0.25}


def test_claims_that_never_ran_do_not_count():
    profile = Profile([Node("c", "Conv", PROVIDER)], {Node("c", "Conv", CPU): 1})
    assert shares_of(profile, profile).claimed_nodes == 0


def test_dynamic_dimensions_need_sizes(model_file):
    assert made_up_inputs(model_file, SIZES)["x"].shape == (1, 16, 16, 24)
    with pytest.raises(BadInputError, match="--dim batch=SIZE"):
        made_up_inputs(model_file, {})
    with pytest.raises(BadInputError, match="--dim x:3=SIZE"):
        made_up_inputs(model_file, {"batch": 1})
    with pytest.raises(BadInputError, match="fixes it at 16"):
        made_up_inputs(model_file, SIZES | {"x:2": 8})


def test_a_quantised_model_may_differ_by_twice_its_own_error(tmp_path):
    original, quantised = save_model(tmp_path, "y = Conv(x, w)"), tmp_path / "quantised.onnx"
    inputs = made_up_inputs(original, SIZES)
    np.savez(tmp_path / "x.npz", **inputs)
    static.main("s8", original, tmp_path / "x.npz", quantised, tmp_path / "copy.npz")
    outputs = [reference_outputs(Setup(each, inputs, threads=1)) for each in (quantised, original)]
    rounding = rounding_of(quantised, *outputs)
    codes = np.unique(outputs[0]) / np.abs(outputs[0]).max()
    assert rounding.step == pytest.approx(np.diff(codes).min(), rel=1e-3)
    assert rounding.step / 2 < rounding.noise < 3 * rounding.step
    for factor, faults in (1.9, 0), (2.1, 1):
        result = made_up_result("a", "quantised", 1, openvino_difference=factor * rounding.noise)
        assert len(replace(result, rounding=rounding).faults(1e-4)) == faults


def test_a_worker_is_stopped_between_calls(model_file):
    with start_worker(Setup(model_file, made_up_inputs(model_file, SIZES), threads=2)) as worker:
        assert worker.call("time_block", 0) > 0
        threads = list(Path(f"/proc/{worker.pid}/task").glob("*/status"))
        assert len(threads) >= 2
        assert all("(stopped)" in thread.read_text() for thread in threads)


def test_a_plugin_that_cannot_load_is_an_error(model_file):
    setup = Setup(model_file, {}, threads=1, contender=PLUGIN, plugin=model_file)
    with start_worker(setup) as worker, pytest.raises(RunError, match=r"^plugin: .*small"):
        worker.call("outputs")


def test_a_crash_names_the_rival_and_the_cause(model_file):
    with start_worker(Setup(model_file, made_up_inputs(model_file, SIZES), threads=1)) as worker:
        worker.call("outputs")
        os.kill(worker.pid, signal.SIGKILL)
        with pytest.raises(RunError, match=r"^ONNX Runtime: the process died \(Killed\)$"):
            worker.call("outputs")


def test_peak_memory_is_that_of_the_session_alone(tmp_path):
    body = """repeats = Constant<value_ints = [1, 1, 64, 64]>() large = Tile(x, repeats)
        axes = Constant<value_ints = [2, 3]>() y = ReduceMax(large, axes)"""
    model_file = save_model(tmp_path, body)
    inputs = made_up_inputs(model_file, SIZES)
    large_bytes = inputs["x"].nbytes * 64 * 64
    with start_worker(Setup(model_file, inputs, threads=1)) as worker:
        assert large_bytes < worker.call("cost").peak_bytes < 1.5 * large_bytes


def run_command(model_file, plugin, *arguments, stem="results"):
    directory = model_file.parent
    options = [f"--work-directory={directory}", f"--plugin={plugin}", "--threads=1", "--seconds=0"]
    sizes = [f"--dim={name}={size}" for name, size in SIZES.items()]
    status = main([str(model_file), *options, *sizes, *(arguments or ["--extras=none"])])
    return status, json.loads((directory / f"{stem}.json").read_text())


def test_the_command_reports_what_the_plugin_ran(model_file, plugin_path, capsys):
    status, record = run_command(model_file, plugin_path)
    assert (status, record["failures"]) == (0, [])
    printed = capsys.readouterr().out
    assert "| 2/3 (67%) | 1 |" in printed
    assert (model_file.parent / "results.md").read_text() == printed
    assert list(record["results"][0]["shares"]["time_left_with_cpu"]) == ["Softsign"]


def test_the_command_fails_on_disagreement_and_without_claims(tmp_path, plugin_path):
    model_file = save_model(tmp_path, "y = RandomNormalLike(x)")
    status, record = run_command(model_file, plugin_path)
    assert status == 1
    disagreement, no_claims = record["failures"]
    assert "the outputs differ" in disagreement
    assert "the plugin claimed nothing" in no_claims


def test_a_quick_run_has_two_contenders_and_spares_the_full_results(model_file, plugin_path):
    status, record = run_command(model_file, plugin_path, "--quick", stem="quick")
    (result,) = record["results"]
    assert (status, result["shares"]) == (0, None)
    assert list(result["timing"]["rounds"]) == ["onnxruntime", "plugin"]
    assert not list(model_file.parent.glob("results.*"))


def test_an_extra_that_cannot_start_fails_alone(model_file, plugin_path, monkeypatch):
    (model_file.parent / "openvino.py").write_text("raise ImportError('out of order')")
    monkeypatch.syspath_prepend(model_file.parent)
    status, record = run_command(model_file, plugin_path, "--extras=openvino")
    (failure,) = record["failures"]
    assert (status, failure.endswith("OpenVINO: out of order")) == (1, True)
    assert record["results"][0]["timing"]["faster_rival"] == "onnxruntime"


@pytest.mark.skipif(
    not importlib.util.find_spec("openvino"), reason="only scripts/onnx-models installs OpenVINO"
)
def test_openvino_agrees_and_never_loads_its_telemetry(model_file, plugin_path, monkeypatch):
    (model_file.parent / "openvino_telemetry.py").write_text("raise RuntimeError('loaded')")
    monkeypatch.syspath_prepend(model_file.parent)
    status, record = run_command(model_file, plugin_path, "--extras=openvino")
    assert (status, record["failures"]) == (0, [])
    assert record["results"][0]["differences"]["openvino"] < 1e-4
