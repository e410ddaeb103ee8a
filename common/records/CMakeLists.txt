batchsweep_layer(records util)
