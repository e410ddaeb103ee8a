batchsweep_layer(submit spec store)
