batchsweep_layer(check spec output gpus)
