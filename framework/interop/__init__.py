"""Models as files: ours, Paddle's and ONNX's."""
