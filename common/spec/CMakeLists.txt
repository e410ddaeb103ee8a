batchsweep_layer(spec records onnx iconv_of_headers)
