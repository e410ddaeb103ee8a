batchsweep_layer(aggregate_read analysis input zip::zip)
