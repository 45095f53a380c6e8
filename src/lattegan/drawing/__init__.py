"""Drawing by dialogue, on NumPy and onnxruntime. Every interface and every model family shares this logic."""
