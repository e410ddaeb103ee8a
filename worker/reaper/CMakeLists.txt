add_library(process_tree STATIC process_tree.c)
add_library(log_tail STATIC log_tail.c)
batchsweep_libexec(probe-reaper reaper.c)
target_link_libraries(probe-reaper process_tree log_tail)
