/* The real scheduler on 10,000 simulated workers and 1,000,000 points, against a tenth of each. The
 * times and memory include the simulation's own. The small size runs ten times as often, so that
 * both meet as much of the machine's drift. */
#include <math.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/doubles/cluster/cluster.h"

enum {
    POINTS_A_CURVE = 20,
    ROUNDS = 5,
    SCALE = 10
};

/* The points are left to the end of the process. */
static bool simulate(size_t workers, size_t points) {
    size_t count = points / POINTS_A_CURVE;
    struct cluster_curve *curves = memory_new(count, sizeof *curves);
    uint64_t random = 1;
    for (size_t i = 0; i < count; i++) {
        double fixed_s = 1e-3 * pow(50, cluster_random(&random));
        curves[i] =
            (struct cluster_curve){.settings = cluster_curve("all", 1 << (POINTS_A_CURVE - 1)),
                                   .load_s = 0.5 + 5 * cluster_random(&random),
                                   .fixed_s = fixed_s,
                                   .item_s = fixed_s / 1e5};
    }
    struct cluster cluster = {
        .workers = workers, .host_size = 8, .classes = 1, .curves = curves, .curve_count = count};
    cluster_run(&cluster);
    free(curves);
    return cluster.decisions == points;
}

struct usage {
    double seconds, kib;
};

/* In a child, so that each size has a peak of its own. */
static bool measure(size_t workers, size_t points, struct usage *total) {
    pid_t child = fork();
    if (child == 0)
        _exit(!simulate(workers, points));
    int status = 1;
    struct rusage used = {0};
    wait4(child, &status, 0, &used);
    double seconds = (double)(used.ru_utime.tv_sec + used.ru_stime.tv_sec) +
                     1e-6 * (double)(used.ru_utime.tv_usec + used.ru_stime.tv_usec);
    total->seconds += seconds;
    total->kib = fmax(total->kib, (double)used.ru_maxrss);
    return status == 0;
}

int main(void) {
    struct usage small = {0}, large = {0};
    for (int turn = 0; turn < ROUNDS * SCALE; turn++) {
        if (!measure(1000, 100000, &small) ||
            (turn % SCALE == SCALE / 2 && !measure(10000, 1000000, &large))) {
            fputs("the simulation did not measure each point once\n", stderr);
            return 1;
        }
    }
    small.seconds /= ROUNDS * SCALE;
    large.seconds /= ROUNDS;
    fprintf(stderr, "%.2f s and %.0f MiB, against %.2f s and %.0f MiB\n", large.seconds,
            large.kib / 1024, small.seconds, small.kib / 1024);
    double time = large.seconds / small.seconds, memory = large.kib / small.kib;
    printf("Scheduling 1,000,000 points on 10,000 workers, over a tenth of each\t"
           "%.1fx the time, %.1fx the memory\tat most 12x\t%s\n",
           time, memory, time <= 12 && memory <= 12 ? "met" : "missed");
    printf("Decisions a second at that size\t%.0f\tat least 100000\t%s\n", 1e6 / large.seconds,
           large.seconds <= 10 ? "met" : "missed");
    return 0;
}
