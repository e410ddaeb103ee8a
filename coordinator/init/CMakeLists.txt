batchsweep_layer(init spec)
