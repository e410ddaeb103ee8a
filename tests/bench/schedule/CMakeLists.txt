foreach(name makespan scale)
  add_executable(bench_${name} bench_${name}.c)
  target_link_libraries(bench_${name} cluster_double)
  set_target_properties(bench_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
endforeach()

add_executable(sleeper sleeper.c)
target_link_libraries(sleeper util)
set_target_properties(sleeper PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/doubles)
