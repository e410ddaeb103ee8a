batchsweep_layer(telemetry gpus records)
