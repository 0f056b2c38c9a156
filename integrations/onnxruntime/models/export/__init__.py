"""Writes the built-in models as ONNX files. Only this package needs PyTorch."""
