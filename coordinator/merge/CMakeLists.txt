batchsweep_layer(merge analysis)
