batchsweep_layer(onnx util)
