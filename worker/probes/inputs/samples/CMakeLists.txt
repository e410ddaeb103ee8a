add_library(probe_samples STATIC array.c npy.c samples.c string_array.c)
target_link_libraries(probe_samples PUBLIC probe_kit ${CMAKE_DL_LIBS})

# Loaded only for a .npz file, since a container may lack the libraries that libzip needs.
batchsweep_module(samples-npz npz.c)
target_link_libraries(samples-npz probe_samples zip::zip)

# Loaded only for an HDF5 file: HDF5's dependencies may load the system's libstdc++, after which a
# newer ONNX Runtime cannot load.
batchsweep_module(samples-hdf5 hdf5.c)
target_link_libraries(samples-hdf5 probe_samples HDF5::HDF5)
