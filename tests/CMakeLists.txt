batchsweep_require(cmocka cmocka.h cmocka libcmocka-dev)
find_program(BATCHSWEEP_TEST_PYTHON python3 HINTS ${PROJECT_SOURCE_DIR}/.deps/python/bin REQUIRED
             DOC "The interpreter of the system tests, with tests/requirements.txt installed")
add_custom_target(unit_tests) # builds what CTest labels `unit`
batchsweep_add_subfolders()
