add_executable(bench_health bench_health.c)
target_link_libraries(bench_health health)
set_target_properties(bench_health PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
