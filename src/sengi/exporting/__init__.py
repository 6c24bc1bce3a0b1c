"""Models as C, Arduino libraries, FMUs, JavaScript and ONNX."""
