add_library(no_locks MODULE no_locks.c)
set_target_properties(no_locks PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/doubles)
