"""Runs whole models in ONNX Runtime with and without the plugin. See scripts/onnx-models."""
