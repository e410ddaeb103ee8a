batchsweep_require(csv csv.h csv libcsv-dev)
batchsweep_layer(aggregate_read analysis encoding csv::csv zip::zip)
