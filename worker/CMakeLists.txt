batchsweep_layer(worker stop telemetry mpi)
batchsweep_add_subfolders()
