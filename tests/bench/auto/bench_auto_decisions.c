/* The processor time of search_plan, which the scheduler calls after every result. */
#include <math.h>
#include <stdio.h>
#include <time.h>

#include "tests/doubles/model/sweep.h"

enum {
    FEW_SIZES = 512,
    MANY_SIZES = 4096
};

/* The mean over the calls that a sweep makes, with one point more each time, or of the last. */
static double seconds_per_call(struct sweep *sweep, size_t first, size_t repeats) {
    struct points points = sweep->points;
    clock_t start = clock();
    for (size_t i = 0; i < repeats; i++)
        for (points.count = first; points.count <= sweep->points.count; points.count++)
            search_plan(&sweep->settings, &points, &sweep->plan);
    return (double)(clock() - start) / CLOCKS_PER_SEC / repeats / (sweep->points.count + 1 - first);
}

/* It keeps rising, so that every search goes far. */
static const struct model model = {
    .base_ms = 10, .knee = 1000, .sharpness = 1, .noise = 0.02, .cold_excess = 2};

static double time_listed(const char *search, size_t count) {
    int64_t sizes[MANY_SIZES];
    struct sweep sweep = sweep_new(model, "num_steps", search);
    for (size_t i = 0; i < count; i++) {
        sizes[i] = i + 1;
        vec_push(&sweep.points,
                 model_measure(&sweep.model, &sweep.measure, sizes[i], &(struct goal){0}, 1));
    }
    sweep.settings.batch_sizes = sizes;
    sweep.settings.batch_size_count = count;
    double seconds = seconds_per_call(&sweep, count, 200000 / count);
    sweep_free(&sweep);
    return seconds;
}

int main(void) {
    for (size_t i = 0; search_schema_at(i); i++) {
        const char *name = search_schema_at(i)->name;
        struct sweep sweep = sweep_new(model, "auto", name);
        sweep_run(&sweep);
        double rate = 1 / seconds_per_call(&sweep, 0, 5000);
        printf(
            "search %s: decisions a second, on a curve of %zu points\t%.0f\t100000 or more\t%s\n",
            name, sweep.points.count, rate, rate >= 1e5 ? "met" : "missed");
        sweep_free(&sweep);
        fprintf(stderr, "search %s: %d listed sizes take %.1f times as long as %d\n", name,
                MANY_SIZES, time_listed(name, MANY_SIZES) / time_listed(name, FEW_SIZES),
                FEW_SIZES);
    }
    return 0;
}
