batchsweep_layer(analysis store)
batchsweep_add_subfolders()
