# Prints "found NAME" for each library that the build would find, wherever it is installed.
# install-deps.sh maps each NAME to its Debian package.
cmake_minimum_required(VERSION 3.22)
project(find_libraries LANGUAGES C)
list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/../../cmake)
message(STATUS "found compiler")

function(look_for library header)
  find_path(${library}_HEADER ${header}
            PATH_SUFFIXES ${library} ${library}-pthread ${library}-openmp)
  find_library(${library}_FILE ${library})
  if(${library}_HEADER AND ${library}_FILE)
    message(STATUS "found ${library}")
  endif()
endfunction()

function(look_for_package package)
  find_package(${package} ${ARGN} QUIET)
  if(${package}_FOUND)
    message(STATUS "found ${package}")
  endif()
endfunction()

look_for(cjson cjson/cJSON.h)
look_for(cmocka cmocka.h)
look_for(csv csv.h)
look_for(dnnl oneapi/dnnl/dnnl.h)
look_for(hwloc hwloc.h)
look_for(icui18n unicode/ucsdet.h)
look_for(openblas openblas_config.h)
look_for(xlsxwriter xlsxwriter.h)
look_for(xxhash xxhash.h)
look_for(zip zip.h)
look_for_package(OnnxRuntime 1.16)
look_for_package(HDF5)
# Last, because an mpicc without its headers stops CMake.
look_for_package(MPI)
