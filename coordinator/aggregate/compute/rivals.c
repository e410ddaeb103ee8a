#include "coordinator/aggregate/compute/rivals.h"

#include "coordinator/aggregate/compute/formulas.h"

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
        struct part candidates = partition_part(&dataset->cases, i);
        double speedup = NAN;
        for (size_t j = 0; j < candidates.count; j++) {
            size_t row = candidates.rows[j];
            if (!text_equal(frame_text(exporter, row), exporter_name) ||
                !formulas_has_log(speedups[row]))
                continue;
            if (isnan(speedup) || (columns_among(no_patterns, frame_text(patterns, row)) &&
                                   !text_equal(frame_text(rtopt, row), "0")))
                speedup = speedups[row];
        }
        for (size_t j = 0; !isnan(speedup) && j < candidates.count; j++) {
            out = out ? out : frame_derive(frame, name);
            out[candidates.rows[j]] = speedup;
        }
    }
}

/* 1 if the case was given to one of the exporters and none could export it, 0 if one could. */
static double all_failed(struct part candidates, const struct frame_column *exporter,
                         const char *const *names, const double *export_times) {
    double failed = NAN;
    for (size_t i = 0; i < candidates.count; i++)
        if (columns_among(names, frame_text(exporter, candidates.rows[i])))
            failed = fmin(failed, isnan(export_times[candidates.rows[i]]));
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
        struct part candidates = partition_part(&dataset->cases, i);
        double failed = all_failed(candidates, exporter, plain, export_times);
        if (isnan(failed))
            failed = all_failed(candidates, exporter, fallback, export_times);
        for (size_t j = 0; !isnan(failed) && j < candidates.count; j++) {
            out = out ? out : frame_derive(frame, "status_control_flow");
            out[candidates.rows[j]] = failed;
        }
    }
}

/* `entrants` has a part for each rival of each contest, and is split by the rival's columns last.
 */
static void add_common(struct dataset *dataset, const struct partition *groups, const char *name) {
    const double *speedups = frame_numbers(&dataset->frame, "speedup");
    if (!speedups)
        return;
    struct frame_columns shared = groups->columns;
    shared.count -= dataset->candidate.count;
    struct partition scopes = PARTITION_BY(&dataset->frame, &shared);
    size_t *candidate_count = memory_new(scopes.count, sizeof *candidate_count);
    for (size_t i = 0; i < groups->count; i++)
        candidate_count[scopes.part_of[partition_part(groups, i).rows[0]]]++;

    double *out = frame_derive(&dataset->frame, name);
    for (size_t i = 0; i < dataset->cases.count; i++) {
        struct part candidates = partition_part(&dataset->cases, i);
        size_t ran = 0;
        for (size_t j = 0; j < candidates.count; j++)
            ran += formulas_has_log(speedups[candidates.rows[j]]);
        for (size_t j = 0; ran == candidate_count[scopes.part_of[candidates.rows[0]]] && j < ran;
             j++)
            out[candidates.rows[j]] = speedups[candidates.rows[j]];
    }
    free(candidate_count);
    partition_free(&scopes);
}

void rivals_add_columns(struct dataset *dataset) {
    add_speedup_of(dataset, "torch_script", "speedup_script");
    add_speedup_of(dataset, "inductor", "speedup_inductor");
    add_control_flow(dataset);
    add_common(dataset, &dataset->groups, "speedup_common");
    add_common(dataset, &dataset->experiments, "speedup_common_overall");
}
