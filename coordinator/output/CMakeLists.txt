batchsweep_layer(output records csv::csv xlsxwriter::xlsxwriter)
