batchsweep_unit_test(test_serve.c probe_inputs)
