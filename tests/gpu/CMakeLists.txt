# The one test that needs a GPU: ctest -L gpu. A system test also runs it on the doubles.

add_test(NAME gpu.check COMMAND ${BATCHSWEEP_TEST_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/check.py)
set_tests_properties(gpu.check PROPERTIES LABELS gpu SKIP_RETURN_CODE 77 RUN_SERIAL ON TIMEOUT 600
                     ENVIRONMENT BATCHSWEEP_BUILD=${PROJECT_BINARY_DIR})

if(TARGET probe-cuda)
  find_package(CUDAToolkit REQUIRED QUIET)
  add_executable(bare-loop bare_loop.c)
  target_link_libraries(bare-loop probe_inputs CUDA::cublas CUDA::cudart)
  target_link_options(bare-loop PRIVATE LINKER:--enable-new-dtags)
  set_target_properties(bare-loop PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/gpu-check)
endif()
