/* Reads what perf_analyzer measured on a real server: the CSV of its -f, or the JSON of its
 * --profile-export-file. */
#ifndef BATCHSWEEP_CAPACITY_LOAD_TEST_H
#define BATCHSWEEP_CAPACITY_LOAD_TEST_H

#include "common/records/series.h"
#include "common/util/memory.h"
#include "common/util/text.h"

enum {
    LOAD_TEST_MAX_BYTES = 256 << 20,
    LOAD_TEST_MAX_RUNS = 32,
    LOAD_FIGURES = 5 /* the mean, p50, p90, p95 and p99 of the latency */
};

extern const char *const load_figure_names[LOAD_FIGURES];

/* One level of load. */
struct load_run {
    double rate;                     /* requests a second; 0 if they were sent one at a time */
    double figures_ms[LOAD_FIGURES]; /* NAN if not known, but one is */
    double network_ms;               /* the mean time outside the server; NAN if not known */
    struct series sent;              /* as traffic_make takes them; empty if not known */
};

/* Start from {0}. It owns the runs' series. */
struct load_test {
    VEC(struct load_run) runs;
};

/* `file` holds the file's bytes, and is changed; `name` is for warnings. Only the runs that the
 * simulation can repeat are kept, and it fails if there is none. Free the test even then. */
bool load_test_parse(const char *name, struct text *file, struct load_test *test,
                     struct error *error);
void load_test_free(struct load_test *test);

/* Reorders the latencies. */
void load_figures_of(double *latencies_ms, size_t count, double figures_ms[LOAD_FIGURES]);

#endif
