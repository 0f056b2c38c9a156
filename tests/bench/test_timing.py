"""The stopped worker and the alternation that scripts/compare and scripts/onnx-models share."""

import os
import select
import signal
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest

if sys.version_info < (3, 10) or sys.platform != "linux":
    pytest.skip("the drivers need Linux and Python 3.10", allow_module_level=True)
sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "bench"))

from timing import alternation
from timing.alternation import Budget, Lane, Order, alternate, median_ratio
from timing.errors import WorkerError
from timing.worker import Worker


class Counter:
    """A service with a second thread, as a library with a pool has."""

    def __init__(self, start=0):
        self.count = int(start)
        threading.Thread(target=threading.Event().wait, daemon=True).start()

    def add(self, amount):
        self.count += amount
        return self.count

    def run(self, function, *arguments):
        return function(*arguments)

    def fail(self, kind):
        raise kind("two\n  lines")


@pytest.fixture
def start():
    with ExitStack() as stack:
        yield lambda service=Counter, **options: stack.enter_context(
            closing(Worker(service, **options))
        )


def threads_of(worker):
    """The main thread comes first."""
    threads = [int(task.name) for task in Path(f"/proc/{worker.pid}/task").iterdir()]
    return sorted(threads, key=lambda thread: thread != worker.pid)


def is_stopped(worker):
    states = [Path(f"/proc/{thread}/status").read_text() for thread in threads_of(worker)]
    return len(states) >= 2 and all("(stopped)" in state for state in states)


def test_a_worker_keeps_its_state_and_is_stopped_between_calls(start):
    worker = start(partial(Counter, 10))
    for expected in range(11, 31):
        assert worker.call("add", 1) == expected
        assert is_stopped(worker)


def test_a_refusal_leaves_the_worker_as_it_was(start):
    worker = start(refusals=(LookupError,))
    worker.call("add", 1)
    with pytest.raises(LookupError, match="two"):
        worker.call("fail", LookupError)
    assert is_stopped(worker)
    assert worker.call("add", 1) == 2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (("fail", ValueError), "ValueError: two lines"),
        (("run", os._exit, 3), "exit status 3; see {log}"),
        (("run", signal.raise_signal, signal.SIGTERM), "Terminated; see {log}"),
    ],
)
def test_a_failure_is_named_and_the_next_call_starts_afresh(start, tmp_path, call, message):
    worker = start(refusals=(LookupError,), log=tmp_path / "log")
    worker.call("add", 5)
    first = worker.pid
    with pytest.raises(WorkerError) as failure:
        worker.call(*call)
    assert str(failure.value) == message.format(log=tmp_path / "log")
    assert not Path(f"/proc/{first}").exists()
    worker.pin([min(os.sched_getaffinity(0))])
    assert worker.pid is None  # a replacement would load while the rivals are timed
    assert worker.call("add", 1) == 1


def test_a_worker_that_hangs_is_ended(start):
    worker = start(answer_seconds=0.5)
    with pytest.raises(WorkerError, match=r"no answer in 0\.5 s"):
        worker.call("run", time.sleep, 30)
    assert worker.pid is None


def test_a_service_that_cannot_start_says_why(start):
    with pytest.raises(WorkerError, match=r"ValueError: .*'many'"):
        start(partial(Counter, "many")).call("add", 1)


@pytest.mark.parametrize("has_log", [False, True])
def test_a_worker_never_writes_into_the_report(start, tmp_path, capfd, has_log):
    log = tmp_path / "log"
    log.write_text("earlier\n")
    worker = start(log=log if has_log else None)
    worker.call("run", os.write, 1, b"chatter\n")
    with pytest.raises(WorkerError):
        worker.call("fail", ValueError)
    assert capfd.readouterr() == ("", "" if has_log else "chatter\n")
    assert log.read_text().startswith("earlier\nchatter\nTraceback") == has_log


def test_the_environment_adds_to_the_drivers(start, monkeypatch):
    monkeypatch.setenv("KEPT", "driver")
    monkeypatch.setenv("CHANGED", "driver")
    worker = start(environment={"CHANGED": "worker"})
    assert worker.call("run", os.getenv, "KEPT") == "driver"
    assert worker.call("run", os.getenv, "CHANGED") == "worker"


def test_the_current_directory_hides_no_module(start, tmp_path, monkeypatch):
    (tmp_path / "timing.py").write_text("raise SystemExit(9)")
    monkeypatch.chdir(tmp_path)
    assert start().call("add", 1) == 1


def test_pinning_gives_the_main_thread_a_cpu_of_its_own(start):
    available = os.sched_getaffinity(0)
    if len(available) < 2:
        pytest.skip("needs two CPUs")
    first, second = sorted(available)[:2]
    worker = start()
    worker.call("add", 0)
    for action, expected in [
        (partial(worker.pin, [second, first]), [{second}, {first}]),
        (partial(worker.pin, [second]), [{second}, {second}]),
        (worker.unpin, [available, available]),
    ]:
        action()
        assert [os.sched_getaffinity(thread) for thread in threads_of(worker)[:2]] == expected


def test_a_stopped_worker_dies_with_its_driver():
    script = (
        "from timing.worker import Worker; worker = Worker(list); worker.call('clear'); "
        "print(worker.pid, flush=True); input()"
    )
    bench = Path(alternation.__file__).parents[1]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", script], cwd=bench, **pipes) as driver:
        pid = int(driver.stdout.readline())
        driver.kill()
        # The worker shares this pipe, which therefore ends only when both have gone.
        has_ended = select.select([driver.stderr], [], [], 10)[0] and not driver.stderr.read1()
        if not has_ended:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
    assert has_ended


@pytest.fixture
def turns(monkeypatch):
    """The names of the lanes as they are sampled. Each sample takes a second."""
    taken = []
    monkeypatch.setattr(alternation, "time", SimpleNamespace(monotonic=lambda: 100 + len(taken)))
    return taken


def lanes_of(names, turns):
    def sample(name):
        turns.append(name)
        return len(turns)

    return [Lane(partial(sample, name)) for name in names]


@pytest.mark.parametrize(
    ("order", "expected", "first_samples"),
    [(Order.FIXED, "abcabcabc", [1, 4, 7]), (Order.REVERSING, "abccbaabc", [1, 6, 7])],
)
def test_the_order_of_turns(turns, order, expected, first_samples):
    lanes = lanes_of("abc", turns)
    alternate(lanes, Budget(0, fewest_rounds=3), order)
    assert "".join(turns) == expected
    assert lanes[0].samples == first_samples


@pytest.mark.parametrize(
    ("budget", "rounds"),
    [(Budget(0, 2, 9), 2), (Budget(7, 2, 9), 4), (Budget(99, 2, 9), 9), (Budget(99, 2), 50)],
)
def test_rounds_are_whole_and_within_the_budget(turns, budget, rounds):
    lanes = lanes_of("ab", turns)
    alternate(lanes, budget, Order.FIXED)
    assert [len(lane.samples) for lane in lanes] == [rounds, rounds]


def test_a_lane_can_be_dropped_after_a_round(turns):
    lanes = lanes_of("abc", turns)

    def after_round(rounds):
        if rounds == 2:
            lanes[1].is_dropped = True

    alternate(lanes, Budget(0, 4), Order.REVERSING, after_round)
    assert "".join(turns) == "abc" + "cba" + "ac" + "ca"


def test_a_lane_that_misses_a_round_takes_no_later_one():
    lane = Lane(partial(next, iter([1, None, 3])))
    alternate([lane], Budget(0, 3), Order.FIXED)
    assert lane.samples == [1]


def test_the_median_ratio_pairs_the_samples_of_a_round():
    # The ratio of the medians is 4, and the mean of the ratios is 18.
    assert median_ratio([2, 8, 100], [1, 4, 2]) == 2
    assert median_ratio([3, 20], [1, 4, 1000]) == 4
