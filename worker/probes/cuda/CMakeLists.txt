# Plain C against the toolkit's libraries, so no CUDA compiler is needed. NCCL is loaded at run time.

find_package(CUDAToolkit 12 QUIET)
if(NOT TARGET CUDA::cudart OR NOT TARGET CUDA::cublas OR NOT TARGET CUDA::cublasLt)
  batchsweep_missing("probe-cuda is left out: CUDA Toolkit 12 or later was not found (set CUDAToolkit_ROOT)")
  return()
endif()

batchsweep_libexec(probe-cuda main.c)
target_link_libraries(probe-cuda probe_pip)

file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX /main.c$)
batchsweep_module(cuda-backends ${sources})
target_link_libraries(cuda-backends probe_inputs probe_gpu CUDA::cublas CUDA::cublasLt CUDA::cudart)
# RUNPATH rather than RPATH, so that LD_LIBRARY_PATH can choose another CUDA.
target_link_options(cuda-backends PRIVATE LINKER:--enable-new-dtags)
add_dependencies(probe-cuda cuda-backends)
