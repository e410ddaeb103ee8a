batchsweep_layer(telemetry gpus common)
