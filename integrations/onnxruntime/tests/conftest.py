import os

# The wheel reads this on import, and the programs that the tests start inherit it.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime as ort
import pytest

SUMMARY = pytest.StashKey()


def pytest_configure(config):
    config.addinivalue_line("markers", "process_memory: a sanitizer's allocator would spoil it")


@pytest.fixture(scope="session", autouse=True)
def plugin_path():
    path = os.environ.get("PADFUSE_PLUGIN")
    if path is None:
        pytest.exit("Set PADFUSE_PLUGIN to the plugin's path, or run scripts/onnxruntime --test")
    ort.register_execution_provider_library("padfuse", path)
    return path


@pytest.fixture(scope="session")
def summary(request):
    """Lines to print after the results."""
    return request.config.stash.setdefault(SUMMARY, [])


def pytest_terminal_summary(terminalreporter, config):
    for line in config.stash.get(SUMMARY, []):
        terminalreporter.write_line(line)
