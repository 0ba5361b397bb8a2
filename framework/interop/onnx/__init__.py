"""Translates a recorded model into ONNX's ops."""
