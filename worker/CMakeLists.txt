batchsweep_layer(worker output_check stop telemetry mpi hwloc::hwloc)
batchsweep_add_subfolders()
