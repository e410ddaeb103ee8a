batchsweep_layer(status analysis output slurm)
