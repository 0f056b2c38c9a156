import os

import onnxruntime as ort
import pytest

SUMMARY = pytest.StashKey()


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
