batchsweep_libexec(probe-reaper reaper.c descendants.c log_tail.c)
