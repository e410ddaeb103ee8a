batchsweep_layer(schedule search)
