batchsweep_libexec(probe-keeper reaper.c descendants.c log_tail.c)
