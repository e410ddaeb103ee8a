add_subdirectory(samples)
batchsweep_layer(probe_inputs probe_samples onnx)
