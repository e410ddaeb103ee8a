# The Python probe is not built, only copied beside the other probes.

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.py)
set(folder ${BATCHSWEEP_LIBEXEC}/python)
set(copies)
foreach(source IN LISTS sources)
  set(copy ${PROJECT_BINARY_DIR}/${folder}/${source})
  add_custom_command(OUTPUT ${copy} DEPENDS ${source} VERBATIM
                     COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_CURRENT_SOURCE_DIR}/${source} ${copy})
  list(APPEND copies ${copy})
  get_filename_component(subfolder ${folder}/${source} DIRECTORY)
  install(FILES ${source} DESTINATION ${subfolder})
endforeach()
add_custom_target(probe-python ALL DEPENDS ${copies})
