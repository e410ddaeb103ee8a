/* Splits a range evenly among threads. */
#ifndef BATCHSWEEP_CPU_PARALLEL_H
#define BATCHSWEEP_CPU_PARALLEL_H

#include <stddef.h>

/* How many of the device's threads parallel_for can use: one, in a build without OpenMP. */
int parallel_threads(int threads);

/* Calls `work` once on each thread, with its part of [0, count), and returns when all are done. */
void parallel_for(int threads, size_t count, void (*work)(void *context, size_t first, size_t end),
                  void *context);

#endif
