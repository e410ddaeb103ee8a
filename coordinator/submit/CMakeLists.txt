batchsweep_layer(submit spec slurm)
