batchsweep_layer(submit store)
