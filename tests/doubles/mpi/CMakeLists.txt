add_library(mpi_double MODULE profile.c)
target_link_libraries(mpi_double MPI::MPI_C)
set_target_properties(mpi_double PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/doubles)
