batchsweep_unit_test(test_reason.c util)
target_sources(test_probe_onnx_reason PRIVATE ${PROJECT_SOURCE_DIR}/worker/probes/onnx/reason.c)
