# A double of a GPU build of ONNX Runtime, for BATCHSWEEP_ONNXRUNTIME. It is never installed.

if(NOT TARGET double_cudart OR NOT TARGET probe-onnx OR NOT OnnxRuntime_LIBRARY)
  batchsweep_missing("The ONNX Runtime double is left out: it needs that library and the GPU doubles")
  return()
endif()

find_package(CUDAToolkit QUIET)
add_library(double_onnxruntime MODULE api.c binding.c providers.c)
set_target_properties(double_onnxruntime PROPERTIES
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/doubles)
target_include_directories(double_onnxruntime SYSTEM PRIVATE ${OnnxRuntime_INCLUDE_DIR}
                           ${CUDAToolkit_INCLUDE_DIRS})
target_compile_definitions(double_onnxruntime PRIVATE REAL_LIBRARY="${OnnxRuntime_LIBRARY}")
target_link_libraries(double_onnxruntime util double_cudart ${CMAKE_DL_LIBS})
add_dependencies(gpu_doubles double_onnxruntime)
