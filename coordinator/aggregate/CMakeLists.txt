batchsweep_add_subfolders()
