file(GLOB sources CONFIGURE_DEPENDS test_*.c)
foreach(source IN LISTS sources)
  batchsweep_unit_test(${source} model_double)
endforeach()
