"""Exports PyTorch models to ONNX, and changes the precision of ONNX files."""
