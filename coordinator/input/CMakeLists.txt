batchsweep_layer(input encoding csv::csv)
