"""Models as C, JavaScript and ONNX, all written from one blueprint."""
