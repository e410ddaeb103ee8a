batchsweep_layer(probe_gpu probe_kit gpus)
