# With BATCHSWEEP_ARCHIVES, builds cJSON, libcsv and libxlsxwriter from their release archives and
# links them statically. RHEL has them only in EPEL, if at all, which takes root.

set(BATCHSWEEP_ARCHIVES "" CACHE PATH
    "Build cJSON, libcsv and libxlsxwriter from the archives in this folder, and download those it lacks")

if(NOT BATCHSWEEP_ARCHIVES)
  return()
endif()
include(SourceArchives)

# Defines NAME::NAME. The archive holds one folder, TOP. TERMS, INCLUDE and SOURCES are within it.
function(batchsweep_source_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "TOP;TERMS;INCLUDE" SOURCES)
  set(folder ${PROJECT_BINARY_DIR}/sources/${arg_TOP})
  if(NOT EXISTS ${folder}/.complete)
    file(ARCHIVE_EXTRACT INPUT ${${arg_TOP}_archive} DESTINATION ${PROJECT_BINARY_DIR}/sources)
    file(TOUCH ${folder}/.complete)
  endif()
  list(TRANSFORM arg_SOURCES PREPEND ${folder}/)
  file(GLOB sources ${arg_SOURCES})
  add_library(${name} STATIC ${sources})
  add_library(${name}::${name} ALIAS ${name})
  set_target_properties(${name} PROPERTIES COMPILE_OPTIONS -w EXPORT_COMPILE_COMMANDS OFF)
  target_include_directories(${name} SYSTEM PUBLIC ${folder}/${arg_INCLUDE})
  install(FILES ${folder}/${arg_TERMS} DESTINATION share/doc/batchsweep RENAME ${name}.copyright)
endfunction()

batchsweep_source_library(cjson TOP cJSON-1.7.18 TERMS LICENSE INCLUDE . SOURCES cJSON.c)
# Its header is included as installed: <cjson/cJSON.h>.
file(COPY ${PROJECT_BINARY_DIR}/sources/cJSON-1.7.18/cJSON.h
     DESTINATION ${PROJECT_BINARY_DIR}/sources/cJSON-1.7.18/cjson)

batchsweep_source_library(csv TOP libcsv-3.0.3 TERMS COPYING.LESSER INCLUDE . SOURCES libcsv.c)

# Its own CMakeLists.txt would need a C++ compiler. These are the files and settings that it uses.
batchsweep_source_library(xlsxwriter TOP libxlsxwriter-RELEASE_1.1.4 TERMS License.txt INCLUDE include
  SOURCES src/*.c third_party/minizip/ioapi.c third_party/minizip/zip.c third_party/md5/md5.c
          third_party/tmpfileplus/tmpfileplus.c)
find_package(ZLIB REQUIRED)
target_link_libraries(xlsxwriter PUBLIC ZLIB::ZLIB)
target_compile_definitions(xlsxwriter PRIVATE NOCRYPT NOUNCRYPT)
