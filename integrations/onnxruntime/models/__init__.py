"""Times whole models with the plugin, and in its rivals. See scripts/onnx-models."""

import os

# These libraries report home unless told otherwise before they load. Child processes inherit this.
os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")
