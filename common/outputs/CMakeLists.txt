batchsweep_layer(outputs records)
