batchsweep_layer(sweep schedule estimate health merge slurm spec mpi hwloc::hwloc)
