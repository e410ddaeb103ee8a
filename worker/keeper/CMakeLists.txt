batchsweep_libexec(probe-keeper keeper.c descendants.c log_tail.c)
