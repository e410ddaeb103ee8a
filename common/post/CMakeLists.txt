batchsweep_layer(post common MPI::MPI_C)
