#include "coordinator/aggregate/rivals.h"

#include "coordinator/aggregate/formulas.h"

/* Gives each row the speedup that the exporter has on its case: with its default options if it
 * was run with several. */
static void add_speedup_of(struct dataset *dataset, const char *exporter_name, const char *name) {
    static const char *const no_patterns[] = {"", "none", NULL};
    struct frame *frame = &dataset->frame;
    const struct frame_column *exporter = frame_find(frame, "exporter");
    const struct frame_column *patterns = frame_find(frame, "opt_patterns");
    const struct frame_column *rtopt = frame_find(frame, "rtopt");
    const double *speedups = frame_numbers(frame, "speedup");
    double *out = NULL;
    for (size_t i = 0; speedups && i < dataset->cases.count; i++) {
        struct part rivals = partition_part(&dataset->cases, i);
        double speedup = NAN;
        for (size_t j = 0; j < rivals.count; j++) {
            size_t row = rivals.rows[j];
            if (!text_equal(frame_text(exporter, row), exporter_name) ||
                !formulas_has_log(speedups[row]))
                continue;
            if (isnan(speedup) || (columns_among(no_patterns, frame_text(patterns, row)) &&
                                   !text_equal(frame_text(rtopt, row), "0")))
                speedup = speedups[row];
        }
        for (size_t j = 0; !isnan(speedup) && j < rivals.count; j++) {
            out = out ? out : frame_derive(frame, name);
            out[rivals.rows[j]] = speedup;
        }
    }
}

/* 1 if the case was given to one of the exporters and none could export it, 0 if one could. */
static double all_failed(struct part rivals, const struct frame_column *exporter,
                         const char *const *names, const double *export_times) {
    double failed = NAN;
    for (size_t i = 0; i < rivals.count; i++)
        if (columns_among(names, frame_text(exporter, rivals.rows[i])))
            failed = fmin(failed, isnan(export_times[rivals.rows[i]]));
    return failed;
}

/* A model that no plain export can trace is taken to have control flow. */
static void add_control_flow(struct dataset *dataset) {
    static const char *const plain[] = {"export", "export-nostrict", NULL};
    static const char *const fallback[] = {"compile", NULL};
    struct frame *frame = &dataset->frame;
    const struct frame_column *exporter = frame_find(frame, "exporter");
    const double *export_times = frame_numbers(frame, "time_export_unbiased");
    double *out = NULL;
    for (size_t i = 0; export_times && i < dataset->cases.count; i++) {
        struct part rivals = partition_part(&dataset->cases, i);
        double failed = all_failed(rivals, exporter, plain, export_times);
        if (isnan(failed))
            failed = all_failed(rivals, exporter, fallback, export_times);
        for (size_t j = 0; !isnan(failed) && j < rivals.count; j++) {
            out = out ? out : frame_derive(frame, "status_control_flow");
            out[rivals.rows[j]] = failed;
        }
    }
}

/* `entrants` has a part for each rival of each contest, and is split by the rival's columns last.
 */
static void add_common(struct dataset *dataset, const struct partition *entrants,
                       const char *name) {
    const double *speedups = frame_numbers(&dataset->frame, "speedup");
    if (!speedups)
        return;
    struct frame_columns shared = entrants->columns;
    shared.count -= dataset->rival.count;
    struct partition contests = PARTITION_BY(&dataset->frame, &shared);
    size_t *rival_count = memory_new(contests.count, sizeof *rival_count);
    for (size_t i = 0; i < entrants->count; i++)
        rival_count[contests.part_of[partition_part(entrants, i).rows[0]]]++;

    double *out = frame_derive(&dataset->frame, name);
    for (size_t i = 0; i < dataset->cases.count; i++) {
        struct part rivals = partition_part(&dataset->cases, i);
        size_t ran = 0;
        for (size_t j = 0; j < rivals.count; j++)
            ran += formulas_has_log(speedups[rivals.rows[j]]);
        for (size_t j = 0; ran == rival_count[contests.part_of[rivals.rows[0]]] && j < ran; j++)
            out[rivals.rows[j]] = speedups[rivals.rows[j]];
    }
    free(rival_count);
    partition_free(&contests);
}

void rivals_add_columns(struct dataset *dataset) {
    add_speedup_of(dataset, "torch_script", "speedup_script");
    add_speedup_of(dataset, "inductor", "speedup_inductor");
    add_control_flow(dataset);
    add_common(dataset, &dataset->groups, "speedup_common");
    add_common(dataset, &dataset->experiments, "speedup_common_overall");
}
