batchsweep_require(csv csv.h csv libcsv-dev)
batchsweep_layer(aggregate_read analysis csv::csv zip::zip iconv_of_headers)
