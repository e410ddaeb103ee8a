batchsweep_layer(sweep schedule health slurm spec mpi hwloc::hwloc)
