#include <math.h>

#include "common/util/log.h"
#include "common/util/sort.h"
#include "coordinator/cli/results_flags.h"
#include "coordinator/store/store.h"

static const struct flag merge_flags[] = {
    {"output", 'o', "FILE", "the file to write; it may be one of the inputs"},
    {0},
};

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
        return ORDER(a->run_started, b->run_started);
    int order = strcmp(a->run, b->run);
    return order ? order : ORDER(a->arrival, b->arrival);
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

static int by_text(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* The order of the paths does not affect the order of the records. */
static bool read_in_order(const struct strings *paths, struct results *results,
                          struct error *error) {
    /* Two copies of a file that were resumed separately have no natural order, so go by path. */
    char **sorted = memory_copy(paths->at, paths->count, sizeof *sorted);
    qsort(sorted, paths->count, sizeof *sorted, by_text);
    bool ok = results_flags_load(sorted, paths->count, results, error);
    free(sorted);
    if (!ok)
        return false;
    order_by_run(results, results->runs.at, results->runs.count, offsetof(struct run, id));
    order_by_run(results, results->devices.at, results->devices.count,
                 offsetof(struct device, run));
    order_by_run(results, results->curves.at, results->curves.count, offsetof(struct curve, run));
    order_by_run(results, results->points.at, results->points.count, offsetof(struct point, run));
    return true;
}

static void log_summary(const char *output, const struct results *results) {
    for (size_t i = 0; i < results->runs.count; i++)
        if (results->runs.at[i]->outcome == RUN_RUNNING)
            log_warning("the run on %s is still running; merge again when it has ended",
                        results->runs.at[i]->host);
    log_info("%s: runs %zu, curves %zu, points %zu", output, results->runs.count,
             results->curves.count, results->points.count);
    struct curves replaced = {0};
    current_replaced(results, &replaced);
    if (replaced.count)
        log_info("older curves that a newer one replaces: %zu; `report --all` shows them",
                 replaced.count);
    free(replaced.at);
}

static enum status run_merge(const struct arguments *arguments, struct error *error) {
    const char *output = arguments_text(arguments, "output");
    struct results results = {0};
    if (!output)
        error_set(error, "merge needs an output, as in -o all.h5");
    else if (read_in_order(&arguments->operands, &results, error) &&
             store_write(output, &results, error))
        log_summary(output, &results);
    results_free(&results);
    return error->status;
}

const struct command merge_command = {
    .name = "merge",
    .operands = "FILE... -o FILE",
    .summary = "join result files into one",
    .details =
        "Keeps every run, curve, point and sample once. It refuses to overwrite a file of\n"
        "another program, a live run's file, or results that are not among its inputs. With\n"
        "one file as both input and output, it writes a killed run's journal to that file.\n"
        "\n"
        "  batchsweep merge a100.h5 h100.h5 -o all.h5\n"
        "  batchsweep merge results.h5 -o results.h5\n",
    .flags = {merge_flags},
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .run = run_merge,
};
