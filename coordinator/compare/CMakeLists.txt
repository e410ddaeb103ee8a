batchsweep_layer(compare health)
