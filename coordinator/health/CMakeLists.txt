batchsweep_layer(health analysis output)
