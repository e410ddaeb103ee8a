batchsweep_layer(search records)
