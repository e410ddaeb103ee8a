batchsweep_libexec(probe-reaper reaper.c process_tree.c log_tail.c)
