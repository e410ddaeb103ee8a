# A trial of speed decides whether the probe calls this, so its own tests cannot count on it.
if(TARGET dnnl::dnnl)
  find_package(OpenMP QUIET COMPONENTS C)
  batchsweep_unit_test(test_sgemm.c util dnnl::dnnl $<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_C>)
  set(probe ${PROJECT_SOURCE_DIR}/worker/probes/cpu)
  target_sources(test_probe_cpu_sgemm PRIVATE ${probe}/onednn_sgemm.c ${probe}/parallel.c)
endif()
