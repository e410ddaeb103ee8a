/* The tables of `aggregate` that flags ask for. */
#include "coordinator/aggregate/write/sections.h"
#include "coordinator/aggregate/write/changes.h"
#include "coordinator/aggregate/write/listing.h"
#include "coordinator/aggregate/write/pairs.h"
#include "coordinator/aggregate/write/pivot.h"

static size_t row_names(const struct dataset *dataset) {
    return dataset->experiments.columns.count + dataset->model.count;
}

static bool fill_models(const struct section *section, const struct aggregation *aggregation,
                        struct table *table, size_t *name_columns, struct error *error) {
    (void)section;
    struct frame_columns metrics = {0};
    if (aggregation->dataset->options->report_on.count)
        pivot_reported(aggregation->dataset, &metrics);
    else
        pivot_headline(aggregation->dataset, &metrics);
    bool ok = pivot_table(aggregation->dataset, &metrics, table, name_columns, error);
    free(metrics.at);
    return ok;
}

static bool fill_pairs(const struct section *section, const struct aggregation *aggregation,
                       struct table *table, size_t *name_columns, struct error *error) {
    (void)section;
    const struct dataset *dataset = aggregation->dataset;
    *name_columns = dataset->experiments.columns.count + dataset->candidate.count;
    return pairs_table(dataset, table, error);
}

static bool fill_broken(const struct section *section, const struct aggregation *aggregation,
                        struct table *table, size_t *name_columns, struct error *error) {
    (void)section, (void)error;
    *name_columns = row_names(aggregation->dataset);
    listing_broken(aggregation->dataset, table);
    return true;
}

static bool fill_beyond(const struct section *section, const struct aggregation *aggregation,
                        struct table *table, size_t *name_columns, struct error *error) {
    if (!frame_numbers(&aggregation->dataset->frame, section->column))
        return error_set(error, "--%s: the files have no %s", section->flag,
                         text_ends_with(section->column, "script") ? "speedup of torch_script"
                                                                   : section->column);
    *name_columns = row_names(aggregation->dataset);
    listing_threshold(aggregation->dataset, section->column, section->above,
                      section_request(section, aggregation)->threshold, table);
    return true;
}

static bool fill_changes(const struct section *section, const struct aggregation *aggregation,
                         struct table *table, size_t *name_columns, struct error *error) {
    (void)error;
    if (text_equal(section->key, "model_changes"))
        changes_of_models(aggregation->dataset, aggregation->baseline, table);
    else
        changes_of_groups(aggregation->dataset, aggregation->baseline, aggregation->statistics,
                          table);
    *name_columns = table->columns.count - CHANGES_NUMBERS;
    return true;
}

// clang-format off
static const struct section sections[] = {
    {"models", "models", "Models", "By model", fill_models, NULL, false, false},
    {"pairs", "pairs", "Pairs", "Pairs, on the models that both ran", fill_pairs, NULL, false, false},
    {"broken", "broken", "Broken", "Did not run", fill_broken, NULL, false, false},
    {"slow", "slow", "Slow", "Speedup below ", fill_beyond, "speedup_over_eager", false, false},
    {"fast", "fast", "Fast", "Speedup above ", fill_beyond, "speedup_over_eager", true, false},
    {"slow-script", "slow_script", "Slow against script", "Speedup over torch_script below ",
     fill_beyond, "speedup_over_script", false, false},
    {"fast-script", "fast_script", "Fast against script", "Speedup over torch_script above ",
     fill_beyond, "speedup_over_script", true, false},
    {"discrepancy", "discrepancy", "Discrepancy", "Discrepancy above ",
     fill_beyond, "discrepancies_abs", true, false},
    {"changes", "changes", "Changes", "Changes from the baseline", fill_changes, NULL, false, true},
    {"model-changes", "model_changes", "Model changes", "Changes by model",
     fill_changes, NULL, false, true},
};
// clang-format on

_Static_assert(COUNT_OF(sections) == SECTION_COUNT, "each section has a request");

const struct section *section_at(size_t index) {
    return index < COUNT_OF(sections) ? &sections[index] : NULL;
}

const struct section_request *section_request(const struct section *section,
                                              const struct aggregation *aggregation) {
    return &aggregation->requests[section - sections];
}
