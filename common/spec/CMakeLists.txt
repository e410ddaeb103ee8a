batchsweep_layer(spec records onnx encoding)
