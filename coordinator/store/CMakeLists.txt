batchsweep_layer(store common HDF5::HDF5)
