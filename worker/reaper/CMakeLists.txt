add_library(process_tree STATIC process_tree.c)
batchsweep_libexec(probe-reaper reaper.c log_tail.c)
target_link_libraries(probe-reaper process_tree)
