batchsweep_layer(worker stop telemetry mpi hwloc::hwloc)
batchsweep_add_subfolders()
