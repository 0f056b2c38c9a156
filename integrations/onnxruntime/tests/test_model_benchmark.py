"""The measuring part of scripts/onnx-models, on small models made here."""

import json
import math
import os
import signal
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
sys.path.insert(0, str(Path(__file__).resolve().parents[3] / "bench"))

from models.__main__ import main
from models.agreement import relative_difference, top_five
from models.errors import BadInputError, RunError
from models.inputs import made_up_inputs
from models.session import Setup
from models.shares import PROVIDER, Node, Profile, shares_of
from models.speed import Round, summarise
from models.worker import start_worker

CPU = "CPUExecutionProvider"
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


def test_top_five_is_in_order():
    assert top_five([np.array([[3, 9, 0, 7, 8, 1, 5]])]) == [1, 4, 3, 6, 0]


def test_speed_up_pairs_the_times_of_a_round():
    timing = summarise([Round(2, 1), Round(4, 2), Round(2, 4), Round(8, 4), Round(6, 3)])
    assert (timing.baseline_seconds, timing.plugin_seconds, timing.speed_up) == (4, 3, 2)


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


def test_a_worker_is_stopped_between_calls(model_file):
    with start_worker(Setup(model_file, made_up_inputs(model_file, SIZES), threads=2)) as worker:
        assert worker.call("time_block", 0) > 0
        threads = list(Path(f"/proc/{worker.pid}/task").glob("*/status"))
        assert len(threads) >= 2
        assert all("(stopped)" in thread.read_text() for thread in threads)


def test_a_plugin_that_cannot_load_is_an_error(model_file):
    setup = Setup(model_file, {}, threads=1, plugin=model_file)
    with start_worker(setup) as worker, pytest.raises(RunError, match=r"with the plugin.*small"):
        worker.call("outputs")


def test_a_crash_names_the_rival_and_the_cause(model_file):
    with start_worker(Setup(model_file, made_up_inputs(model_file, SIZES), threads=1)) as worker:
        worker.call("outputs")
        os.kill(worker.pid, signal.SIGKILL)
        with pytest.raises(RunError, match=r"^without the plugin: the process died \(Killed\)$"):
            worker.call("outputs")


def run_command(model_file, plugin):
    directory = model_file.parent
    options = [f"--work-directory={directory}", f"--plugin={plugin}", "--threads=1", "--seconds=0"]
    sizes = [f"--dim={name}={size}" for name, size in SIZES.items()]
    status = main([str(model_file), *options, *sizes])
    return status, json.loads((directory / "results.json").read_text())


def test_the_command_reports_what_the_plugin_ran(model_file, plugin_path, capsys):
    status, record = run_command(model_file, plugin_path)
    assert (status, record["failures"]) == (0, [])
    assert "| 2/3 (67%) | 1 |" in capsys.readouterr().out
    assert list(record["results"][0]["shares"]["time_left_with_cpu"]) == ["Softsign"]


def test_the_command_fails_on_disagreement_and_without_claims(tmp_path, plugin_path):
    model_file = save_model(tmp_path, "y = RandomNormalLike(x)")
    status, record = run_command(model_file, plugin_path)
    assert status == 1
    disagreement, no_claims = record["failures"]
    assert "the outputs differ" in disagreement
    assert "the plugin claimed nothing" in no_claims
