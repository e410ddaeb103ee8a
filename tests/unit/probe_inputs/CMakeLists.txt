batchsweep_unit_test(test_values.c probe_inputs)
batchsweep_unit_test(test_dtypes.c probe_inputs records)
