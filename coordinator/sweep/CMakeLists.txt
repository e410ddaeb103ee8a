batchsweep_layer(sweep schedule health merge slurm spec mpi hwloc::hwloc)
