# Runs in CPack, on the staged tree, and works out the .deb's Depends. CPack's own search would
# include the CUDA backends and ONNX Runtime, whose libraries must stay optional.

if(NOT CPACK_GENERATOR STREQUAL DEB)
  return()
endif()

set(prefix ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX})
file(GLOB programs LIST_DIRECTORIES false ${prefix}/bin/* ${prefix}/libexec/batchsweep/*)
list(FILTER programs EXCLUDE REGEX "/cuda-backends.so$")

# dpkg-shlibdeps only works in a folder that has this file.
file(WRITE ${CPACK_TOPLEVEL_DIRECTORY}/debian/control "")
execute_process(COMMAND ${CPACK_BATCHSWEEP_SHLIBDEPS} -O --warnings=0 ${programs}
                WORKING_DIRECTORY ${CPACK_TOPLEVEL_DIRECTORY} RESULT_VARIABLE status
                OUTPUT_VARIABLE output ERROR_VARIABLE errors)
if(NOT status EQUAL 0 OR NOT output MATCHES "shlibs:Depends=([^\n]+)")
  message(FATAL_ERROR "A .deb needs a build against Debian's own libraries; "
                      "`cpack -G TGZ` packs any build.\n${errors}")
endif()

set(CPACK_DEBIAN_PACKAGE_DEPENDS ${CMAKE_MATCH_1})
if(CPACK_DEBIAN_PACKAGE_DEPENDS MATCHES libopenmpi)
  string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", openmpi-bin")
endif()
