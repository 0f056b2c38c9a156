"""Times pushes on one thread, in alternation with their rivals, and prints Markdown."""

import argparse
import itertools
import sys
import time
from collections.abc import Callable
from ctypes import CDLL
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

import numpy as np
import onnxruntime
from timing.alternation import Budget, Lane, Order, alternate, median_ratio
from timing.machine import cpu_name

from . import native
from .explicit_state import Session
from .models import MODELS, Floats, Model

WHOLE_FRAMES = 240
# The first frames are left out of the checks, since ONNX Runtime's histories start as zeros.
SETTLING_FRAMES = 32
TOLERANCE = 1e-4
# A rival's turn is about this long, so that it runs with its own weights in the cache.
TURN_FRAMES = 48
COLUMNS = (
    "model",
    "frames (ms)",
    "median push, ms",
    "worst",
    "with `direct_only`",
    "its cost over the whole signal's",
    "ONNX Runtime, ms",
    "speed-up",
    "with `direct_only`",
    "state, KiB",
)


@dataclass
class Pusher:
    """Feeds one stream the signal again and again."""

    push: Callable[[Floats], Floats]
    chunks: list[Floats]
    pushes_in_turn: int
    times: list[float] = field(default_factory=list)

    def check(self, name: str, expected: Floats, delay: int = 0) -> None:
        actual = np.concatenate([self.push(chunk).copy() for chunk in self.chunks])[delay:]
        settled = len(expected) * SETTLING_FRAMES // WHOLE_FRAMES
        inside = slice(settled, min(len(actual), len(expected) - settled))
        difference = np.abs(actual[inside] - expected[inside]).max() / np.abs(expected).max()
        if not difference <= TOLERANCE:
            sys.exit(f"streams: {name} differs from the whole signal by {difference:.1e}")

    def sample(self) -> float:
        """The first push of a turn follows a rival, and is not timed."""
        self.push(self.chunks[0])
        for chunk in itertools.islice(itertools.cycle(self.chunks), self.pushes_in_turn):
            start = time.perf_counter()
            self.push(chunk)
            self.times.append(time.perf_counter() - start)
        return median(self.times[-self.pushes_in_turn :])


def measure(shim: CDLL, model: Model, frames: int, seconds: float) -> list[str]:
    length = frames * model.step
    shape = (WHOLE_FRAMES * model.step, model.channels[0])
    signal = np.random.default_rng(2).standard_normal(shape, dtype=np.float32)
    chunks = [signal[i : i + length] for i in range(0, len(signal) - length + 1, length)]
    whole = native.Network(shim, model, len(signal), is_stream=False, direct_only=True)
    expected = whole.run(signal).copy()

    def run_whole() -> float:
        start = time.perf_counter()
        whole.run(signal)
        return (time.perf_counter() - start) * frames / WHOLE_FRAMES

    streams = [
        native.Network(shim, model, length, is_stream=True, direct_only=direct_only)
        for direct_only in (False, True)
    ]
    sessions = [Session(model, length, as_images=as_images) for as_images in (False, True)]
    turn = max(TURN_FRAMES // frames, 3)
    pushes = [stream.push for stream in streams] + [session.push for session in sessions]
    pushers = [Pusher(push, chunks, turn) for push in pushes]
    for pusher in pushers[:2]:
        pusher.check("padfuse", expected)
    for pusher, session in zip(pushers[2:], sessions, strict=True):
        pusher.check("ONNX Runtime", expected, session.delay)

    lanes = [Lane(run_whole), *(Lane(pusher.sample) for pusher in pushers)]
    alternate(lanes, Budget(seconds, fewest_rounds=3), Order.REVERSING)
    at_once, fast, direct, *peers = (lane.samples for lane in lanes)
    peer = min(peers, key=median)
    return [
        model.name,
        f"{frames} ({1e3 * frames * model.frame_seconds:.0f})",
        f"{1e3 * median(fast):.2f}",
        f"{1e3 * max(pushers[0].times):.2f}",
        f"{1e3 * median(direct):.2f}",
        f"{median_ratio(direct, at_once):.2f}",
        f"{1e3 * median(peer):.2f}",
        f"**{median_ratio(peer, fast):.2f}**",
        f"{median_ratio(peer, direct):.2f}",
        f"{streams[0].state_size / 1024:.0f}",
    ]


def frame_counts(text: str) -> list[int]:
    counts = [int(count) for count in text.split(",")]
    if not all(1 <= count <= WHOLE_FRAMES // 2 for count in counts):
        raise argparse.ArgumentTypeError(f"each must be from 1 to {WHOLE_FRAMES // 2}")
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/streams", description=__doc__)
    parser.add_argument("--shim", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument(
        "--frames",
        type=frame_counts,
        metavar="N,...",
        help="in a push (default 1, 2, 4, those nearest to 80 ms, and 24)",
    )
    parser.add_argument("--seconds", type=float, default=8, help="for each row (default 8)")
    options = parser.parse_args()
    shim = native.load(options.shim)
    print(f"{cpu_name()}, one thread. ONNX Runtime {onnxruntime.__version__}.\n")
    print("|", " | ".join(COLUMNS), "|")
    print("|" + "---|" * len(COLUMNS))
    for make in MODELS:
        model = make()
        for frames in options.frames or (1, 2, 4, round(0.08 / model.frame_seconds), 24):
            print("|", " | ".join(measure(shim, model, frames, options.seconds)), "|", flush=True)


if __name__ == "__main__":
    main()
