# Doubles of CUDA 13 under which the real onnxruntime-gpu provider runs, for tests/vendor. They are
# those of ../cuda with the other symbols that it binds. Memory is counted, and no kernel runs.

if(NOT TARGET double_cudart)
  return()
endif()
find_package(CUDAToolkit 13 QUIET)
if(NOT CUDAToolkit_FOUND)
  return()
endif()

# idle_double(FOLDER NAME VERSION SOURCE...): FOLDER/libNAME.so.VERSION. Where two sources define
# a call, the first one's is used.
function(idle_double folder name version)
  set(script ${CMAKE_CURRENT_BINARY_DIR}/${name}.map)
  file(CONFIGURE OUTPUT ${script} CONTENT "lib${name}.so.${version} { global: *; };\n")
  add_library(idle_${name} SHARED ${ARGN})
  set_target_properties(idle_${name} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${version}
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/doubles/${folder})
  target_include_directories(idle_${name} SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  target_link_libraries(idle_${name} double_pretend)
  target_link_options(idle_${name} PRIVATE LINKER:--version-script=${script},-z,muldefs)
  add_dependencies(gpu_doubles idle_${name})
endfunction()

idle_double(idle-driver cuda 1 ../cuda/driver.c driver.c)
idle_double(idle-toolkit cudart 13 runtime.c ../cuda/runtime_device.c ../cuda/runtime_memory.c
            ../cuda/runtime_stream.c unused.c)
idle_double(idle-toolkit cublas 13 cublas.c)
idle_double(idle-toolkit cublasLt 13 cublaslt.c)
idle_double(idle-toolkit cudnn 9 cudnn.c)
idle_double(idle-tensorrt nvinfer 10 tensorrt.c)
idle_double(idle-tensorrt nvonnxparser 10 tensorrt.c)
