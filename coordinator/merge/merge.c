#include "coordinator/merge/merge.h"

#include <math.h>

#include "coordinator/analysis/finalize.h"
#include "coordinator/store/store.h"

struct sort_key {
    double run_started;
    const char *run;
    size_t arrival;
    void *record;
};

/* Ties go by arrival, because every copy of a run's file has its records in the same order. */
static int by_run(const void *first, const void *second) {
    const struct sort_key *a = first, *b = second;
    if (a->run_started != b->run_started)
        return a->run_started < b->run_started ? -1 : 1;
    int order = strcmp(a->run, b->run);
    return order ? order : (a->arrival > b->arrival) - (a->arrival < b->arrival);
}

/* Sorts one of the results' lists. Each of its records has its run's id at `offset`. */
static void order_by_run(const struct results *results, void *list, size_t count, size_t offset) {
    struct sort_key *keys = memory_new(count, sizeof *keys);
    for (size_t i = 0; i < count; i++) {
        void *record;
        memcpy((void *)&record, (char *)list + i * sizeof record, sizeof record);
        const char *id = *(const char **)((char *)record + offset);
        const struct run *run = results_find(results, &run_type, id);
        keys[i] = (struct sort_key){run ? fmax(run->started, 0) : 0, id, i, record};
    }
    qsort(keys, count, sizeof *keys, by_run);
    for (size_t i = 0; i < count; i++)
        memcpy((char *)list + i * sizeof(void *), (void *)&keys[i].record, sizeof(void *));
    free(keys);
}

static bool read_all(const struct strings *paths, struct results *results, struct error *error) {
    /* Two copies of a file that were resumed separately have no natural order, so go by path. */
    struct strings sorted = {0};
    strings_add_all(&sorted, paths);
    strings_sort(&sorted);
    bool ok = true;
    for (size_t i = 0; ok && i < paths->count; i++)
        ok = store_read_thoroughly(sorted.at[i], results, error);
    strings_free(&sorted);
    if (!ok)
        return false;
    order_by_run(results, results->runs.at, results->runs.count, offsetof(struct run, id));
    order_by_run(results, results->devices.at, results->devices.count,
                 offsetof(struct device, run));
    order_by_run(results, results->curves.at, results->curves.count, offsetof(struct curve, run));
    order_by_run(results, results->points.at, results->points.count, offsetof(struct point, run));
    finalize_results(results);
    return true;
}

/* The lease comes before the reading, because the output may be an input that parts add to. */
bool merge_files(const struct strings *inputs, const char *output, struct results *results,
                 struct error *error) {
    struct store *store = store_hold(output, error);
    bool ok =
        store && read_all(inputs, results, error) && store_replace(store, results, inputs, error);
    store_release(store);
    return ok;
}
