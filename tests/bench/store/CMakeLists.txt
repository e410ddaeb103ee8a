add_executable(bench_store bench_store.c)
target_link_libraries(bench_store store)
set_target_properties(bench_store PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
