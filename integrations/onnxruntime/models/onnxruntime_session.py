"""An ONNX Runtime session, with or without the plugin."""

import json
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

import onnxruntime

from .contenders import PLUGIN_OPTIONS, Setup
from .errors import RunError
from .session import Run, Session
from .shares import PROVIDER, Node, Profile, node_times

MOST_PROFILED_RUNS = 10
PROFILE_SECONDS = 1
ERRORS_ONLY = 3


def _plugin_devices(plugin: Path | None) -> list[Any]:
    onnxruntime.register_execution_provider_library("padfuse", str(plugin))
    devices = [device for device in onnxruntime.get_ep_devices() if device.ep_name == PROVIDER]
    if not devices:
        raise RunError(f"{plugin} offers no {PROVIDER} on this machine")
    return devices


class OnnxRuntimeSession(Session):
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._devices = _plugin_devices(setup.plugin) if setup.contender in PLUGIN_OPTIONS else []
        super().__init__(self._create)

    def profile(self) -> Profile:
        """Opens a session of its own, so that the timed one carries no instrumentation."""
        options = onnxruntime.SessionOptions()
        options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
        options.enable_profiling = True
        with tempfile.TemporaryDirectory() as scratch:
            options.profile_file_prefix = f"{scratch}/profile"
            session = self._open(options)
            end = time.perf_counter() + PROFILE_SECONDS
            for _ in range(MOST_PROFILED_RUNS):
                session.run(None, self._setup.inputs)
                if time.perf_counter() > end:
                    break
            events = json.loads(Path(session.end_profiling()).read_text())
        offered = [
            Node(node.name, node.op_type, group.ep_name)
            for group in session.get_provider_graph_assignment_info()
            for node in group.get_nodes()
        ]
        return Profile(offered, node_times(events))

    def _create(self) -> Run:
        return partial(self._open(onnxruntime.SessionOptions()).run, None, self._setup.inputs)

    def _open(self, options: Any) -> Any:
        # Every session that leaves a node with the CPU provider would warn of it.
        options.log_severity_level = ERRORS_ONLY
        options.intra_op_num_threads = self._setup.threads
        if not self._setup.is_optimised:
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        if self._devices:
            options.add_provider_for_devices(self._devices, PLUGIN_OPTIONS[self._setup.contender])
        # With the fallback, a plugin that fails would be replaced by the CPU provider, and timed.
        return onnxruntime.InferenceSession(
            self._setup.model_file,
            options,
            providers=None if self._devices else ["CPUExecutionProvider"],
            enable_fallback=False,
        )
