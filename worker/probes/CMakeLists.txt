# A probe may run in a container that lacks the host's libraries, so the small ones that it needs
# are copied to a folder beside it.
set(carried ${BATCHSWEEP_LIBEXEC}/lib)
set(libraries ${cjson_LIBRARY} ${xxhash_LIBRARY})
get_filename_component(folder ${zip_LIBRARY} DIRECTORY)
if(folder IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES) # a copy of conda's would lose its own libraries
  list(APPEND libraries ${zip_LIBRARY})
  set(users samples-npz)
endif()
foreach(library IN LISTS libraries)
  execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${library} OUTPUT_VARIABLE headers)
  if(headers MATCHES "SONAME +([^\n]+)") # a static library has none
    configure_file(${library} ${PROJECT_BINARY_DIR}/${carried}/${CMAKE_MATCH_1} COPYONLY)
    install(FILES ${PROJECT_BINARY_DIR}/${carried}/${CMAKE_MATCH_1} DESTINATION ${carried})
    string(REPLACE .so. "" package ${CMAKE_MATCH_1}) # Debian's name for it
    if(library MATCHES "^(/usr)?/lib/")
      install(FILES /usr/share/doc/${package}/copyright DESTINATION ${carried}
              RENAME ${package}.copyright OPTIONAL)
    endif()
  endif()
endforeach()

batchsweep_add_subfolders()

# A module finds cJSON and xxHash loaded already. The build tree has the installed layout.
list(APPEND users probe-onnx probe-cuda)
foreach(target IN LISTS users)
  if(TARGET ${target})
    set_target_properties(${target} PROPERTIES INSTALL_RPATH $ORIGIN/lib BUILD_WITH_INSTALL_RPATH ON)
  endif()
endforeach()
