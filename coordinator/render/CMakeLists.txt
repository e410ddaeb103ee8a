batchsweep_layer(render analysis xlsxwriter::xlsxwriter)
batchsweep_add_subfolders()
