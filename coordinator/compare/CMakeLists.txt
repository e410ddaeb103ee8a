batchsweep_layer(compare analysis output)
