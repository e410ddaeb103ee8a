/* Whether the store's cost is linear: each step at ten times the points, in processor time. */
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "common/util/hash.h"
#include "common/util/log.h"
#include "coordinator/store/store.h"

enum {
    FEW_POINTS = 10000,
    POINTS_PER_CURVE = 10,
    SAMPLES = 30
};

static const char *const steps[] = {"journalling", "writing the HDF5 file", "reading both",
                                    "resuming"};

static double lap(clock_t *last) {
    clock_t before = *last;
    *last = clock();
    return (double)(*last - before) / CLOCKS_PER_SEC;
}

static bool measure_point(struct store *store, struct results *results, int index,
                          struct error *error) {
    struct hash curve_id = hash_format("%d", index / POINTS_PER_CURVE);
    if (index % POINTS_PER_CURVE == 0) {
        struct curve *curve = record_new(&curve_type);
        record_set_text(&curve->id, curve_id.hex);
        record_set_textf(&curve->model, "model-%d", index);
        store_note(store, &curve_type, results_put(results, &curve_type, curve));
    }
    struct point *point = record_new(&point_type);
    record_set_text(&point->id, hash_unique().hex);
    record_set_text(&point->curve, curve_id.hex);
    point->batch = INT64_C(1) << index % POINTS_PER_CURVE;
    for (int i = 0; i < SAMPLES; i++)
        vec_push(&point->samples, 1 + drand48());
    store_note(store, &point_type, results_put(results, &point_type, point));
    return store_commit(store, error);
}

static bool time_steps(const char *path, int points, double *seconds, struct error *error) {
    struct results written = {0}, read = {0}, resumed = {0};
    clock_t last = clock();
    struct store *store = store_open(path, &written, error);
    bool ok = store != NULL;
    for (int i = 0; ok && i < points; i++)
        ok = measure_point(store, &written, i, error);
    seconds[0] = lap(&last);
    ok = store && store_close(store, &written, error) && ok;
    seconds[1] = lap(&last);
    ok = ok && store_read(path, &read, error);
    seconds[2] = lap(&last);
    ok = ok && (store = store_open(path, &resumed, error)) && store_close(store, NULL, error);
    seconds[3] = lap(&last);
    results_free(&resumed);
    results_free(&read);
    results_free(&written);
    remove("results.h5.d/journal");
    remove("results.h5.d");
    remove(path);
    return ok;
}

int main(void) {
    char folder[] = "/tmp/batchsweep-bench-XXXXXX";
    if (!mkdtemp(folder) || chdir(folder) != 0) {
        perror(folder);
        return STATUS_CANNOT_WRITE;
    }
    double few[COUNT_OF(steps)], many[COUNT_OF(steps)];
    struct error error = {0};
    bool ok = time_steps("results.h5", FEW_POINTS, few, &error) &&
              time_steps("results.h5", 10 * FEW_POINTS, many, &error);
    rmdir(folder);
    if (!ok)
        return (int)log_error(&error);
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        fprintf(stderr, "%s: %.3f s, then %.3f s\n", steps[i], few[i], many[i]);
        printf("store, %s: 100,000 points against 10,000\t%.1fx\t-\t-\n", steps[i],
               many[i] / few[i]);
    }
    return 0;
}
