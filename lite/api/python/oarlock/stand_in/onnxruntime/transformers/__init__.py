"""Of ONNX Runtime's tools for transformers, the one that running a model needs."""
