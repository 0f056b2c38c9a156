"""Times streams beside the whole signal, and beside ONNX Runtime with explicit state."""
