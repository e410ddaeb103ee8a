add_subdirectory(samples)

find_package(OnnxRuntime 1.16)
if(NOT OnnxRuntime_FOUND)
  batchsweep_missing("The ONNX probe is left out: set ONNXRUNTIME_ROOT to ONNX Runtime's prefix")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c)
batchsweep_libexec(probe-onnx ${sources})
target_link_libraries(probe-onnx probe_samples)
add_dependencies(probe-onnx samples-hdf5)
target_include_directories(probe-onnx SYSTEM PRIVATE ${OnnxRuntime_INCLUDE_DIR})
if(OnnxRuntime_LIBRARY)
  set_source_files_properties(runtime.c PROPERTIES
                              COMPILE_DEFINITIONS ONNXRUNTIME_LIBRARY="${OnnxRuntime_LIBRARY}")
endif()
