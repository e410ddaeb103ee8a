batchsweep_layer(output records xlsxwriter::xlsxwriter)
