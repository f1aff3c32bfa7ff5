"""Networks, training loops and export to ONNX. The only package that imports torch."""
