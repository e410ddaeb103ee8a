batchsweep_layer(analysis outputs store)
batchsweep_add_subfolders()
