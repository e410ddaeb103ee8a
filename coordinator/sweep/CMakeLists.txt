batchsweep_layer(sweep schedule health spec mpi hwloc::hwloc)
