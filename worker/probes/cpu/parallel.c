#include "worker/probes/cpu/parallel.h"

int parallel_threads(int threads) {
#ifdef _OPENMP
    return threads;
#else
    (void)threads;
    return 1;
#endif
}

void parallel_for(int threads, size_t count, void (*work)(void *context, size_t first, size_t end),
                  void *context) {
    if (threads == 1) {
        work(context, 0, count);
        return;
    }
#ifdef _OPENMP
#pragma omp parallel for num_threads(threads) schedule(static, 1)
#endif
    for (int part = 0; part < threads; part++)
        work(context, count * part / threads, count * (part + 1) / threads);
}
