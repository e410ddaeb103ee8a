batchsweep_layer(spec common)
