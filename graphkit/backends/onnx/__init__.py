"""A Function as an ONNX model. ONNX computes shapes at run time, so nothing is specialized or padded."""
