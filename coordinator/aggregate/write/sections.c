#include "coordinator/aggregate/write/sections.h"

#include "coordinator/aggregate/compute/statistics.h"
#include "coordinator/aggregate/write/changes.h"
#include "coordinator/aggregate/write/listing.h"
#include "coordinator/aggregate/write/pairs.h"
#include "coordinator/aggregate/write/pivot.h"

/* In the order of enum section_id. */
// clang-format off
const struct section sections[SECTION_COUNT] = {
    {"models", "models", "Models", "By model", NULL, false, false},
    {"pairs", "pairs", "Pairs", "Pairs, on the models that both ran", NULL, false, false},
    {"broken", "broken", "Broken", "Did not run", NULL, false, false},
    {"slow", "slow", "Slow", "Speedup below", "speedup_over_eager", false, false},
    {"fast", "fast", "Fast", "Speedup above", "speedup_over_eager", true, false},
    {"slow-script", "slow_script", "Slow against script", "Speedup over torch_script below",
     "speedup_over_script", false, false},
    {"fast-script", "fast_script", "Fast against script", "Speedup over torch_script above",
     "speedup_over_script", true, false},
    {"discrepancy", "discrepancy", "Discrepancy", "Discrepancy above",
     "discrepancies_abs", true, false},
    {"changes", "changes", "Changes", "Changes from the baseline", NULL, false, true},
    {"model-changes", "model_changes", "Model changes", "Changes by model", NULL, false, true},
};
// clang-format on

static bool fill_models(const struct dataset *dataset, struct table *table, struct error *error) {
    static const char *const headline[] = {"speedup", "recommended_batch", "status_pass", NULL};
    static const char *const under_load[] = {
        "speedup", "throughput", "time_mean", "time_p*", "Satisfies Constraints", "GPU *", NULL};
    const char *const *usual = dataset->frame.has_load_tests ? under_load : headline;
    const struct strings *given = &dataset->options->report_on;
    struct frame_columns metrics =
        pivot_metrics(dataset, given->count ? (const char *const *)given->at : usual);
    bool ok = pivot_table(dataset, &metrics, table, error);
    free(metrics.at);
    return ok;
}

bool section_fill(enum section_id id, const struct aggregation *aggregation, struct table *table,
                  struct error *error) {
    const struct dataset *dataset = aggregation->dataset;
    const char *column = sections[id].column;
    if (id == SECTION_MODELS)
        return fill_models(dataset, table, error);
    if (id == SECTION_PAIRS)
        return pairs_table(dataset, table, error);
    if (id == SECTION_BROKEN)
        listing_broken(dataset, table);
    else if (id == SECTION_CHANGES)
        *table = changes_table(dataset, aggregation->baseline, false, aggregation->statistics);
    else if (id == SECTION_MODEL_CHANGES)
        *table = changes_table(dataset, aggregation->baseline, true, STATISTICS_OF_A_ROW);
    else if (frame_numbers(&dataset->frame, column))
        listing_threshold(dataset, column, sections[id].above, aggregation->thresholds[id], table);
    else
        return error_set(error, "--%s: the files have no %s", sections[id].flag,
                         text_ends_with(column, "script") ? "speedup of torch_script" : column);
    return true;
}
