batchsweep_layer(worker output_check stop telemetry log_tail mpi hwloc::hwloc)
batchsweep_add_subfolders()
