# The libraries that batchsweep itself needs. Each probe looks for its own runtime.

find_package(Threads REQUIRED)
find_package(MPI REQUIRED COMPONENTS C)
find_package(HDF5 REQUIRED COMPONENTS C)

# batchsweep_find(NAME HEADER LIBRARY): defines the target NAME::NAME where both are found.
function(batchsweep_find name header library)
  if(CMAKE_DISABLE_FIND_PACKAGE_${name})
    return()
  endif()
  find_path(${name}_INCLUDE_DIR ${header})
  find_library(${name}_LIBRARY ${library})
  if(${name}_INCLUDE_DIR AND ${name}_LIBRARY AND NOT TARGET ${name}::${name})
    add_library(${name}::${name} UNKNOWN IMPORTED GLOBAL)
    set_target_properties(${name}::${name} PROPERTIES IMPORTED_LOCATION ${${name}_LIBRARY}
                          INTERFACE_INCLUDE_DIRECTORIES ${${name}_INCLUDE_DIR})
  endif()
endfunction()

function(batchsweep_require name header library package)
  batchsweep_find(${name} ${header} ${library})
  if(NOT TARGET ${name}::${name})
    message(FATAL_ERROR "${header} or lib${library} was not found: install ${package}, "
                        "or name its prefix in CMAKE_PREFIX_PATH. Without root, see docs/install.md")
  endif()
endfunction()

include(SourceLibraries)
if(NOT BATCHSWEEP_ARCHIVES)
  batchsweep_require(cjson cjson/cJSON.h cjson libcjson-dev)
  batchsweep_require(csv csv.h csv libcsv-dev)
  batchsweep_require(xlsxwriter xlsxwriter.h xlsxwriter libxlsxwriter-dev)
endif()
batchsweep_require(xxhash xxhash.h xxhash libxxhash-dev)
batchsweep_require(zip zip.h zip libzip-dev)
batchsweep_require(hwloc hwloc.h hwloc libhwloc-dev)
batchsweep_require(icuuc unicode/ucnv.h icuuc libicu-dev)
batchsweep_require(icui18n unicode/ucsdet.h icui18n libicu-dev)
