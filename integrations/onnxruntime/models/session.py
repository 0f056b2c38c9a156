"""An ONNX Runtime session, as a worker process holds it."""

import json
import statistics
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnxruntime

from .errors import RunError
from .inputs import Tensors
from .shares import PROVIDER, Node, Profile, node_times

PROFILED_RUNS = 10
ERRORS_ONLY = 3


@dataclass(frozen=True)
class Setup:
    model_file: Path
    inputs: Tensors
    threads: int
    plugin: Path | None = None
    is_optimised: bool = True

    @property
    def description(self) -> str:
        return "with the plugin" if self.plugin else "without the plugin"


def _plugin_devices(plugin: Path) -> list[Any]:
    onnxruntime.register_execution_provider_library("padfuse", str(plugin))
    devices = [device for device in onnxruntime.get_ep_devices() if device.ep_name == PROVIDER]
    if not devices:
        raise RunError(f"{plugin} offers no {PROVIDER} on this machine")
    return devices


class Session:
    """The public methods are what a Worker can call."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._devices = _plugin_devices(setup.plugin) if setup.plugin else []
        self._session = self._open(onnxruntime.SessionOptions())

    def outputs(self) -> list[Any]:
        return list(self._session.run(None, self._setup.inputs))

    def time_block(self, seconds: float) -> float:
        """The median time of the runs in a block of about this length, and of at least one."""
        self._timed_run()  # refills the caches and wakes the pool after the rival's turn
        end = time.perf_counter() + seconds
        times = [self._timed_run()]
        while time.perf_counter() < end:
            times.append(self._timed_run())
        return statistics.median(times)

    def profile(self) -> Profile:
        """Opens a session of its own, so that the timed one carries no instrumentation."""
        options = onnxruntime.SessionOptions()
        options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
        options.enable_profiling = True
        with tempfile.TemporaryDirectory() as scratch:
            options.profile_file_prefix = f"{scratch}/profile"
            session = self._open(options)
            for _ in range(PROFILED_RUNS):
                session.run(None, self._setup.inputs)
            events = json.loads(Path(session.end_profiling()).read_text())
        offered = [
            Node(node.name, node.op_type, group.ep_name)
            for group in session.get_provider_graph_assignment_info()
            for node in group.get_nodes()
        ]
        return Profile(offered, node_times(events))

    def _timed_run(self) -> float:
        start = time.perf_counter()
        self._session.run(None, self._setup.inputs)
        return time.perf_counter() - start

    def _open(self, options: Any) -> Any:
        # Every session that leaves a node with the CPU provider would warn of it.
        options.log_severity_level = ERRORS_ONLY
        options.intra_op_num_threads = self._setup.threads
        if not self._setup.is_optimised:
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        if self._devices:
            options.add_provider_for_devices(self._devices, {})
        # With the fallback, a plugin that fails would be replaced by the CPU provider, and timed.
        return onnxruntime.InferenceSession(
            self._setup.model_file,
            options,
            providers=None if self._devices else ["CPUExecutionProvider"],
            enable_fallback=False,
        )
