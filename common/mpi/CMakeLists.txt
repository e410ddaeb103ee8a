batchsweep_layer(mpi records MPI::MPI_C)
