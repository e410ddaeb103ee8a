batchsweep_require(csv csv.h csv libcsv-dev)
batchsweep_layer(aggregate analysis output csv::csv zip::zip iconv_of_headers)
