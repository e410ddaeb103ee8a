batchsweep_layer(spec common iconv_of_headers)
