batchsweep_layer(html report)

# embed(NAME FILE...): the files of page/, joined, as the C string NAME.
function(embed name)
  list(TRANSFORM ARGN PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/page/ OUTPUT_VARIABLE files)
  set(script ${CMAKE_CURRENT_SOURCE_DIR}/Embed.cmake)
  add_custom_command(OUTPUT ${name}.c DEPENDS ${files} ${script} VERBATIM
                     COMMAND ${CMAKE_COMMAND} -DNAME=${name} "-DFILES=${files}" -P ${script})
  target_sources(html PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${name}.c)
endfunction()

embed(html_skeleton skeleton.html)
embed(html_style style.css)
embed(html_script base.js table.js plot.js decisions.js models.js fleet.js main.js)
