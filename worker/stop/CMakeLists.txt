batchsweep_layer(stop records)
