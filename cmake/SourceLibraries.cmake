# With BATCHSWEEP_ARCHIVES, builds cJSON, libcsv and libxlsxwriter from their release archives and
# links them statically. RHEL has them only in EPEL, if at all, which takes root.

set(BATCHSWEEP_ARCHIVES "" CACHE PATH
    "Build cJSON, libcsv and libxlsxwriter from the archives in this folder, and download those it lacks")

# batchsweep_get_archive(NAME URL SHA256...): sets `archive` to a file of BATCHSWEEP_ARCHIVES that has
# one of the checksums, whatever its name. Downloads it if there is none.
function(batchsweep_get_archive name url)
  file(GLOB files LIST_DIRECTORIES false ${BATCHSWEEP_ARCHIVES}/*gz)
  foreach(file IN LISTS files)
    file(SHA256 ${file} sum)
    if(sum IN_LIST ARGN)
      set(archive ${file} PARENT_SCOPE)
      return()
    endif()
  endforeach()

  set(part ${BATCHSWEEP_ARCHIVES}/${name}.part)
  file(DOWNLOAD ${url} ${part} TLS_VERIFY ON INACTIVITY_TIMEOUT 60 STATUS status)
  list(POP_FRONT status failure reason)
  if(NOT failure)
    file(SHA256 ${part} sum)
    set(reason "its SHA-256 is ${sum}")
  endif()
  if(failure OR NOT sum IN_LIST ARGN)
    file(REMOVE ${part})
    message(FATAL_ERROR "No file in ${BATCHSWEEP_ARCHIVES} has the checksum of ${name}, and its download "
                        "failed: ${reason}. Get this file on another machine, and put it in the folder "
                        "that --archives or BATCHSWEEP_ARCHIVES names:\n  ${url}\n  SHA-256 ${ARGV2}")
  endif()
  file(RENAME ${part} ${BATCHSWEEP_ARCHIVES}/${name}.tar.gz)
  set(archive ${BATCHSWEEP_ARCHIVES}/${name}.tar.gz PARENT_SCOPE)
endfunction()

# Defines NAME::NAME. The archive holds one folder, TOP. TERMS, INCLUDE and SOURCES are within it.
function(batchsweep_source_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "TOP;URL;TERMS;INCLUDE" "SHA256;SOURCES")
  set(folder ${PROJECT_BINARY_DIR}/sources/${arg_TOP})
  if(NOT EXISTS ${folder}/.complete)
    batchsweep_get_archive(${arg_TOP} ${arg_URL} ${arg_SHA256})
    file(ARCHIVE_EXTRACT INPUT ${archive} DESTINATION ${PROJECT_BINARY_DIR}/sources)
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

if(NOT BATCHSWEEP_ARCHIVES)
  return()
endif()

batchsweep_source_library(cjson TOP cJSON-1.7.18 TERMS LICENSE INCLUDE . SOURCES cJSON.c
  URL https://github.com/DaveGamble/cJSON/archive/refs/tags/v1.7.18.tar.gz
  SHA256 3aa806844a03442c00769b83e99970be70fbef03735ff898f4811dd03b9f5ee5)
# Its header is included as installed: <cjson/cJSON.h>.
file(COPY ${PROJECT_BINARY_DIR}/sources/cJSON-1.7.18/cJSON.h
     DESTINATION ${PROJECT_BINARY_DIR}/sources/cJSON-1.7.18/cjson)

# The second checksum is of Debian's copy of this release, which only leaves out a PDF.
batchsweep_source_library(csv TOP libcsv-3.0.3 TERMS COPYING.LESSER INCLUDE . SOURCES libcsv.c
  URL https://downloads.sourceforge.net/project/libcsv/libcsv/libcsv-3.0.3/libcsv-3.0.3.tar.gz
  SHA256 d9c0431cb803ceb9896ce74f683e6e5a0954e96ae1d9e4028d6e0f967bebd7e4
         06fddfaca720a4be7603bad63eb1833bca5b6c5a69b42b1c518a02cda2a73aef)

# Its own CMakeLists.txt would need a C++ compiler. These are the files and settings that it uses.
batchsweep_source_library(xlsxwriter TOP libxlsxwriter-RELEASE_1.1.4 TERMS License.txt INCLUDE include
  SOURCES src/*.c third_party/minizip/ioapi.c third_party/minizip/zip.c third_party/md5/md5.c
          third_party/tmpfileplus/tmpfileplus.c
  URL https://github.com/jmcnamara/libxlsxwriter/archive/refs/tags/RELEASE_1.1.4.tar.gz
  SHA256 b379eb35fdd9c653ebe72485b9c992f612c7ea66f732784457997d6e782f619b)
find_package(ZLIB REQUIRED)
target_link_libraries(xlsxwriter PUBLIC ZLIB::ZLIB)
target_compile_definitions(xlsxwriter PRIVATE NOCRYPT NOUNCRYPT)
