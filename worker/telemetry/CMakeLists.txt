batchsweep_layer(telemetry gpus process_tree records)
