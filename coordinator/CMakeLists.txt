batchsweep_layer(coordinator schedule analysis spec post)
batchsweep_add_subfolders()
