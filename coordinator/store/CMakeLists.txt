batchsweep_layer(store records HDF5::HDF5)
