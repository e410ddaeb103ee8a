# Compiler settings, and the functions with which each folder declares its targets.

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

# The build tree has the layout of an installation, so programs find each other the same way in both.
set(BATCHSWEEP_LIBEXEC libexec/batchsweep)
set(BATCHSWEEP_DATA share/batchsweep)
set(BATCHSWEEP_ONNXRUNTIME_FOLDER ${BATCHSWEEP_LIBEXEC}/onnxruntime)

include_directories(${PROJECT_SOURCE_DIR})
add_compile_definitions(_GNU_SOURCE BATCHSWEEP_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wstrict-prototypes -Wmissing-prototypes
                    -Wvla -Wformat-security)
# Assertions stay on in every build: a run that stops can be resumed, but a wrong result is kept.
add_compile_options(-UNDEBUG)
if(BATCHSWEEP_WERROR)
  add_compile_options(-Werror)
endif()
if(BATCHSWEEP_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()
if(BATCHSWEEP_SANITIZE OR BATCHSWEEP_FUZZ)
  add_compile_options(-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()

# Every layer under coordinator/, so that the program links a new command's folder by itself.
add_library(coordinator_layers INTERFACE)

# batchsweep_layer(NAME [LIBRARY...]): this folder's C files as a static library. A test program
# links all of it against only the named libraries, so that a call to a higher layer fails the build.
function(batchsweep_layer name)
  file(GLOB sources CONFIGURE_DEPENDS *.c)
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${ARGN})
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  if(folder MATCHES ^coordinator/)
    target_link_libraries(coordinator_layers INTERFACE ${name})
  endif()
  if(BUILD_TESTING)
    set(main ${PROJECT_BINARY_DIR}/layer_check.c)
    file(CONFIGURE OUTPUT ${main} CONTENT "int main(void) { return 0; }\n")
    add_executable(${name}_layer_check ${main})
    target_link_libraries(${name}_layer_check -Wl,--whole-archive ${name} -Wl,--no-whole-archive)
  endif()
endfunction()

# batchsweep_libexec(NAME SOURCE...): a program that batchsweep starts, such as a probe.
function(batchsweep_libexec name)
  add_executable(${name} ${ARGN})
  set_target_properties(${name} PROPERTIES
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${BATCHSWEEP_LIBEXEC})
  install(TARGETS ${name} DESTINATION ${BATCHSWEEP_LIBEXEC})
endfunction()

# batchsweep_module(NAME SOURCE...): NAME.so, which a probe loads at run time.
function(batchsweep_module name)
  add_library(${name} MODULE ${ARGN})
  set_target_properties(${name} PROPERTIES PREFIX ""
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${BATCHSWEEP_LIBEXEC})
  install(TARGETS ${name} DESTINATION ${BATCHSWEEP_LIBEXEC})
endfunction()

# batchsweep_missing(TEXT): reports that an optional part is left out, which is an error in CI.
function(batchsweep_missing text)
  if(BATCHSWEEP_REQUIRE_ALL)
    message(FATAL_ERROR "${text}")
  endif()
  message(STATUS "${text}")
endfunction()

# Adds every subfolder that has a CMakeLists.txt.
function(batchsweep_add_subfolders)
  file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(list IN LISTS lists)
    get_filename_component(folder ${list} DIRECTORY)
    add_subdirectory(${folder})
  endforeach()
endfunction()
