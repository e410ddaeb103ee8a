batchsweep_layer(probe_kit util)
