add_library(probe_samples STATIC array.c npy.c npz.c samples.c string_array.c)
target_link_libraries(probe_samples PUBLIC probe_kit zip::zip ${CMAKE_DL_LIBS})

# Loaded only for an HDF5 file: HDF5's dependencies may load the system's libstdc++, after which a
# newer ONNX Runtime cannot load.
batchsweep_module(samples-hdf5 hdf5.c)
target_link_libraries(samples-hdf5 probe_samples HDF5::HDF5)
