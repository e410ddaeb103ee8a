batchsweep_layer(slurm store)
