# Each test_*.py is one CTest test, run by pytest against the built programs.

# The packages are installed without bytecode, and compiling it would be most of each Python's start.
set(environment
  BATCHSWEEP_BUILD=${PROJECT_BINARY_DIR} BATCHSWEEP_REQUIRE_ALL=$<BOOL:${BATCHSWEEP_REQUIRE_ALL}>
  PYTHONDONTWRITEBYTECODE= PYTHONPYCACHEPREFIX=${PROJECT_BINARY_DIR}/bytecode)

file(GLOB sources CONFIGURE_DEPENDS test_*.py)
foreach(source IN LISTS sources)
  get_filename_component(stem ${source} NAME_WE)
  string(REGEX REPLACE "^test_" "system." name ${stem})
  add_test(NAME ${name} COMMAND ${BATCHSWEEP_TEST_PYTHON} -m pytest -q -rs -p no:cacheprovider
                                ${source})
  set_tests_properties(${name} PROPERTIES LABELS system TIMEOUT 900 ENVIRONMENT "${environment}")
endforeach()

# CI leaves this one out: it builds twice more, and downloads CUDA.
set_tests_properties(system.without_root_options PROPERTIES LABELS slow TIMEOUT 1800)

# Beside another test, the examples' sweeps see a drifting host, and take far longer.
set_tests_properties(system.docs PROPERTIES RUN_SERIAL ON)
