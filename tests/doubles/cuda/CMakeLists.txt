# Doubles of NVIDIA's libraries, under the real sonames, for programs that find them through
# LD_LIBRARY_PATH. They compile against NVIDIA's own headers, and are never installed.

find_package(CUDAToolkit 12 QUIET)
find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
if(NOT CUDAToolkit_FOUND)
  batchsweep_missing("The GPU doubles are left out: they need the CUDA Toolkit's headers")
  return()
endif()

add_custom_target(gpu_doubles)

# gpu_double(NAME VERSION SOURCE...): libNAME.so.VERSION.
function(gpu_double name version)
  add_library(double_${name} SHARED ${ARGN})
  set_target_properties(double_${name} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${version}
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/doubles)
  target_include_directories(double_${name} SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  add_dependencies(gpu_doubles double_${name})
endfunction()

# The toolkit's symbols carry their library's soname as a version.
function(toolkit_double name)
  set(script ${CMAKE_CURRENT_BINARY_DIR}/${name}.map)
  file(CONFIGURE OUTPUT ${script}
       CONTENT "lib${name}.so.${CUDAToolkit_VERSION_MAJOR} { global: *; };\n")
  gpu_double(${name} ${CUDAToolkit_VERSION_MAJOR} ${ARGN})
  target_link_options(double_${name} PRIVATE LINKER:--version-script=${script})
endfunction()

link_libraries(m)
gpu_double(pretend 1 machine.c memory.c queue.c numbers.c gemm.c shortcut.c)
link_libraries(double_pretend)

gpu_double(cuda 1 driver.c driver_context.c)
gpu_double(nvidia-ml 1 nvml.c)
toolkit_double(cudart runtime_device.c runtime_memory.c runtime_stream.c)
toolkit_double(cublas cublas.c)
toolkit_double(cublasLt cublaslt.c)
if(NCCL_INCLUDE_DIR)
  gpu_double(nccl 2 nccl.c)
  target_include_directories(double_nccl SYSTEM PRIVATE ${NCCL_INCLUDE_DIR})
else()
  batchsweep_missing("The NCCL double is left out: nccl.h was not found")
endif()
