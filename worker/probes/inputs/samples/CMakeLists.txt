add_library(probe_samples STATIC array.c npy.c npz.c samples.c string_array.c)
target_link_libraries(probe_samples PUBLIC probe_kit zip::zip ${CMAKE_DL_LIBS})

# Loaded only for an HDF5 file: HDF5's dependencies may load the system's libstdc++, after which a
# newer ONNX Runtime cannot load.
add_library(samples-hdf5 MODULE hdf5.c)
target_link_libraries(samples-hdf5 probe_samples HDF5::HDF5)
set_target_properties(samples-hdf5 PROPERTIES PREFIX ""
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${BATCHSWEEP_LIBEXEC})
install(TARGETS samples-hdf5 DESTINATION ${BATCHSWEEP_LIBEXEC})
