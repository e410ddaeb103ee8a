# Installs everything but the programs, and configures the .tar.gz and .deb packages.

# batchsweep_manual(FLAG FOLDER FILE): installs the output of `batchsweep manual --FLAG` there.
function(batchsweep_manual flag folder name)
  set(file ${PROJECT_BINARY_DIR}/${folder}/${name})
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  add_custom_command(OUTPUT ${file} DEPENDS batchsweep VERBATIM
                     COMMAND batchsweep manual --${flag} > ${file})
  add_custom_target(manual-${flag} ALL DEPENDS ${file})
  install(FILES ${file} DESTINATION ${folder})
endfunction()

batchsweep_manual(man share/man/man1 batchsweep.1)
batchsweep_manual(completion share/bash-completion/completions batchsweep)

# These keep the checkout's layout, so that the manual's relative links work. The patterns exclude
# the files that running an example creates.
file(GLOB pages CONFIGURE_DEPENDS *.md)
install(FILES ${pages} LICENSE DESTINATION ${BATCHSWEEP_DATA})
install(DIRECTORY docs examples DESTINATION ${BATCHSWEEP_DATA} USE_SOURCE_PERMISSIONS
        PATTERN __pycache__ EXCLUDE PATTERN "results.h5*" EXCLUDE)
install(FILES LICENSE DESTINATION share/doc/batchsweep RENAME copyright)

# A GPU build of ONNX Runtime needs the CUDA libraries around it, so it is symlinked, not copied.
if(TARGET probe-onnx AND OnnxRuntime_LIBRARY)
  option(BATCHSWEEP_COPY_ONNXRUNTIME "Install a copy of a CPU build of ONNX Runtime, not a link" ON)
  get_filename_component(folder ${OnnxRuntime_LIBRARY} DIRECTORY)
  if(BATCHSWEEP_COPY_ONNXRUNTIME AND NOT EXISTS ${folder}/libonnxruntime_providers_cuda.so
     AND NOT folder IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES)
    configure_file(cmake/CopyOnnxRuntime.cmake.in CopyOnnxRuntime.cmake @ONLY)
    install(SCRIPT ${PROJECT_BINARY_DIR}/CopyOnnxRuntime.cmake)
  else()
    install(DIRECTORY ${PROJECT_BINARY_DIR}/${BATCHSWEEP_ONNXRUNTIME_FOLDER}
            DESTINATION ${BATCHSWEEP_LIBEXEC})
  endif()
endif()

set(CPACK_GENERATOR TGZ)
find_program(CPACK_BATCHSWEEP_SHLIBDEPS dpkg-shlibdeps)
if(CPACK_BATCHSWEEP_SHLIBDEPS)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_FILE_NAME batchsweep-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The batchsweep authors" CACHE STRING "The packages' maintainer")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "finds the best batch size and backend for ML models")
set(CPACK_PACKAGE_DESCRIPTION
    "Sweeps batch sizes, precisions and backends on one machine or a cluster,
and says which to use on each kind of GPU or CPU.")
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/cmake/DebianDepends.cmake)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS python3)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, hdf5-tools, slurm-client")
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_IGNORE_FILES /\\.git/ /\\.deps/ /build[^/]*/ /__pycache__/ /\\.[a-z]+_cache/)
include(CPack)

set(BATCHSWEEP_MODULES "" CACHE STRING "The modules that batchsweep's own loads, separated by spaces")
configure_file(packaging/modulefile.in modulefile @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/modulefile DESTINATION share/modulefiles/batchsweep
        RENAME ${PROJECT_VERSION})

# Set by packaging/install.sh, where it puts Open MPI in the installation's runtime/.
if(BATCHSWEEP_OWN_MPI)
  target_sources(batchsweep PRIVATE packaging/mpi/locate.c)
  install(PROGRAMS packaging/mpi/mpirun DESTINATION bin)
  install(PROGRAMS packaging/mpi/mpirun DESTINATION bin RENAME mpiexec)
  install(FILES packaging/mpi/openmpi-mca-params.conf packaging/mpi/pmix-mca-params.conf
          DESTINATION ${BATCHSWEEP_LIBEXEC}/runtime/etc)
  install(FILES packaging/mpi/ucx.conf DESTINATION ${BATCHSWEEP_LIBEXEC}/runtime/etc/ucx)
endif()
