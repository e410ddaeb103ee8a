file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(batchsweep ${sources})
target_link_libraries(batchsweep render coordinator worker $<TARGET_NAME_IF_EXISTS:aggregate>
                      $<TARGET_NAME_IF_EXISTS:html>)
set_target_properties(batchsweep PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
install(TARGETS batchsweep DESTINATION bin)
