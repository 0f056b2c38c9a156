import os

import onnxruntime as ort
import pytest


@pytest.fixture(scope="session", autouse=True)
def plugin_path():
    path = os.environ.get("PADFUSE_PLUGIN")
    if path is None:
        pytest.exit("Set PADFUSE_PLUGIN to the plugin's path, or run scripts/onnxruntime --test")
    ort.register_execution_provider_library("padfuse", path)
    return path
