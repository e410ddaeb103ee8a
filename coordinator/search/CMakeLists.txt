batchsweep_layer(search common)
