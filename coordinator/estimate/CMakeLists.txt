batchsweep_layer(estimate search stop output)
