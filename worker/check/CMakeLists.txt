batchsweep_layer(output_check outputs mpi)
