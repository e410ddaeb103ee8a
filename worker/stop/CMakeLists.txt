batchsweep_layer(stop common)
