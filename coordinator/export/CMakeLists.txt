batchsweep_layer(export capacity spec)
