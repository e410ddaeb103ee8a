# bare_LIBRARY calls one library directly, for the scripts here to compare the probes with.

find_package(OpenMP QUIET COMPONENTS C)

function(bare_program name)
  add_executable(bare_${name} bare.c bare_${name}.c ${ARGN})
  target_link_libraries(bare_${name} util $<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_C>)
  set_target_properties(bare_${name} PROPERTIES
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench/bare)
endfunction()

if(TARGET openblas::openblas)
  bare_program(openblas)
  target_link_libraries(bare_openblas openblas::openblas)
endif()

if(TARGET dnnl::dnnl)
  bare_program(onednn ${PROJECT_SOURCE_DIR}/worker/probes/cpu/onednn_api.c)
  target_link_libraries(bare_onednn dnnl::dnnl)
endif()

if(TARGET probe-onnx AND OnnxRuntime_LIBRARY)
  bare_program(onnx)
  target_include_directories(bare_onnx SYSTEM PRIVATE ${OnnxRuntime_INCLUDE_DIR})
  target_compile_definitions(bare_onnx PRIVATE ONNXRUNTIME_LIBRARY="${OnnxRuntime_LIBRARY}"
                             TINY_MODEL="${PROJECT_SOURCE_DIR}/examples/tiny.onnx")
  target_link_libraries(bare_onnx ${CMAKE_DL_LIBS})
endif()
