batchsweep_libexec(probe-cpu main.c memcpy.c operands.c parallel.c)
target_link_libraries(probe-cpu probe_inputs records ${CMAKE_DL_LIBS})
# The loops between the library's calls are timed too, and -O2 does not vectorise them.
set_source_files_properties(openblas.c PROPERTIES COMPILE_OPTIONS -O3)

find_package(OpenMP QUIET COMPONENTS C)
if(TARGET OpenMP::OpenMP_C)
  target_link_libraries(probe-cpu OpenMP::OpenMP_C)
endif()

# Another BLAS may own the plain cblas.h, so OpenBLAS's is found by the header beside it.
find_path(openblas_INCLUDE_DIR openblas_config.h
          PATH_SUFFIXES openblas openblas-pthread openblas-openmp openblas-serial)
batchsweep_find(openblas openblas_config.h openblas)
if(TARGET openblas::openblas)
  target_sources(probe-cpu PRIVATE openblas.c)
  target_link_libraries(probe-cpu openblas::openblas)
  target_compile_definitions(probe-cpu PRIVATE HAVE_OPENBLAS)
else()
  batchsweep_missing("OpenBLAS was not found, so the openblas backend is left out")
endif()

batchsweep_find(dnnl oneapi/dnnl/dnnl.h dnnl)
if(TARGET dnnl::dnnl)
  target_sources(probe-cpu PRIVATE onednn.c onednn_api.c onednn_sgemm.c)
  target_link_libraries(probe-cpu dnnl::dnnl)
  target_compile_definitions(probe-cpu PRIVATE HAVE_ONEDNN)
else()
  batchsweep_missing("oneDNN was not found, so the onednn backend is left out")
endif()
