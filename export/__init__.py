"""Turns fitted numbers into an ONNX graph, and that graph into TFLite."""
