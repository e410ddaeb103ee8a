# Finds the release archives of cJSON, libcsv and libxlsxwriter in the folder BATCHSWEEP_ARCHIVES, and
# downloads those that it lacks. Also runs as a script, so that packaging/install.sh can fail early.
cmake_minimum_required(VERSION 3.22)

# batchsweep_get_archive(NAME URL SHA256...): sets NAME_archive to a file that has one of the
# checksums, whatever its name, or adds to `missing_archives`.
function(batchsweep_get_archive name url)
  file(GLOB files LIST_DIRECTORIES false ${BATCHSWEEP_ARCHIVES}/*gz)
  foreach(file IN LISTS files)
    file(SHA256 ${file} sum)
    if(sum IN_LIST ARGN)
      set(${name}_archive ${file} PARENT_SCOPE)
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
    string(APPEND missing_archives "\n  ${url}\n    SHA-256 ${ARGV2}\n    The download failed: ${reason}")
    set(missing_archives "${missing_archives}" PARENT_SCOPE)
    return()
  endif()
  file(RENAME ${part} ${BATCHSWEEP_ARCHIVES}/${name}.tar.gz)
  set(${name}_archive ${BATCHSWEEP_ARCHIVES}/${name}.tar.gz PARENT_SCOPE)
endfunction()

batchsweep_get_archive(cJSON-1.7.18
  https://github.com/DaveGamble/cJSON/archive/refs/tags/v1.7.18.tar.gz
  3aa806844a03442c00769b83e99970be70fbef03735ff898f4811dd03b9f5ee5)

# The second checksum is of Debian's copy of this release, which only leaves out a PDF.
batchsweep_get_archive(libcsv-3.0.3
  https://downloads.sourceforge.net/project/libcsv/libcsv/libcsv-3.0.3/libcsv-3.0.3.tar.gz
  d9c0431cb803ceb9896ce74f683e6e5a0954e96ae1d9e4028d6e0f967bebd7e4
  06fddfaca720a4be7603bad63eb1833bca5b6c5a69b42b1c518a02cda2a73aef)

batchsweep_get_archive(libxlsxwriter-RELEASE_1.1.4
  https://github.com/jmcnamara/libxlsxwriter/archive/refs/tags/RELEASE_1.1.4.tar.gz
  b379eb35fdd9c653ebe72485b9c992f612c7ea66f732784457997d6e782f619b)

if(missing_archives)
  message(FATAL_ERROR "No file in ${BATCHSWEEP_ARCHIVES} has the checksum of these archives. Get them on "
                      "another machine, and put them in the folder that --archives or "
                      "BATCHSWEEP_ARCHIVES names:${missing_archives}")
endif()
