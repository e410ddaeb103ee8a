batchsweep_layer(worker stop telemetry)
batchsweep_add_subfolders()
