batchsweep_layer(probe_kit common)
