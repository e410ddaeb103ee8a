# Prints "missing NAME" for each library that the build would not find, wherever it is installed.
# install-deps.sh knows each NAME's package.
cmake_minimum_required(VERSION 3.22)
project(find_missing LANGUAGES C)
list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/../../cmake)

foreach(package MPI HDF5 OnnxRuntime)
  find_package(${package} QUIET)
  if(NOT ${package}_FOUND)
    message(STATUS "missing ${package}")
  endif()
endforeach()

function(look_for library header)
  find_path(${library}_HEADER ${header} PATH_SUFFIXES ${library} ${library}-pthread ${library}-openmp)
  find_library(${library}_FILE ${library})
  if(NOT ${library}_HEADER OR NOT ${library}_FILE)
    message(STATUS "missing ${library}")
  endif()
endfunction()

look_for(cjson cjson/cJSON.h)
look_for(cmocka cmocka.h)
look_for(csv csv.h)
look_for(dnnl oneapi/dnnl/dnnl.h)
look_for(openblas openblas_config.h)
look_for(xlsxwriter xlsxwriter.h)
look_for(xxhash xxhash.h)
look_for(zip zip.h)
