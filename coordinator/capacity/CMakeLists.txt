batchsweep_layer(capacity analysis output)
