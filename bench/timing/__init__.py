"""How scripts/compare and scripts/onnx-models time rivals on a noisy machine. Needs Linux."""
