batchsweep_layer(report analysis output)
batchsweep_add_subfolders()
