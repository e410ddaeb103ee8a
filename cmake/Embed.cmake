# batchsweep_embed(TARGET NAME FILE...): the files, joined, as the C string NAME in TARGET.
function(batchsweep_embed target name)
  list(TRANSFORM ARGN PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/ OUTPUT_VARIABLE files)
  set(script ${PROJECT_SOURCE_DIR}/cmake/EmbedFiles.cmake)
  add_custom_command(OUTPUT ${name}.c DEPENDS ${files} ${script} VERBATIM
                     COMMAND ${CMAKE_COMMAND} -DNAME=${name} "-DFILES=${files}" -P ${script})
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${name}.c)
endfunction()
