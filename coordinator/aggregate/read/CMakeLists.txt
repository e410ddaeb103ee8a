batchsweep_layer(aggregate_read analysis encoding csv::csv zip::zip)
