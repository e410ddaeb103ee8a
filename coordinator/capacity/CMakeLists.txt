batchsweep_layer(capacity analysis input output)
