cmake_minimum_required(VERSION 3.22)
project(batchsweep VERSION 0.1.0 LANGUAGES C)

option(BATCHSWEEP_WERROR "Treat compiler warnings as errors" OFF)
option(BATCHSWEEP_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(BATCHSWEEP_REQUIRE_ALL "Fail where an optional runtime or test tool is missing" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(CTest)
include(Targets)
include(Dependencies)

add_subdirectory(common)
add_subdirectory(worker)
add_subdirectory(coordinator)
add_subdirectory(slurm)
if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
include(Packaging)
