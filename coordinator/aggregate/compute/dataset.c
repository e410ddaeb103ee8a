#include "coordinator/aggregate/compute/dataset.h"

#include "coordinator/aggregate/compute/duplicates.h"
#include "coordinator/aggregate/compute/formulas.h"
#include "coordinator/aggregate/read/inputs.h"

const char *dataset_constant(const struct dataset *dataset, const struct frame_column *column) {
    if (column->derived || column->tracker.varied)
        return NULL;
    if (!column->tracker.value)
        return "";
    return column->tracker.filled == dataset->tracked_rows ? column->tracker.value : NULL;
}

static bool check_names(const struct frame *frame, const char *flag, const struct strings *given,
                        struct error *error) {
    const char **names = memory_new(frame->columns.count, sizeof *names);
    for (size_t i = 0; i < frame->columns.count; i++)
        names[i] = frame->columns.at[i]->name;
    bool ok = true;
    for (size_t i = 0; ok && i < given->count; i++) {
        ok = frame_find(frame, given->at[i]) != NULL;
        for (size_t j = 0; !ok && j < frame->columns.count; j++)
            ok = columns_match(given->at[i], names[j]);
        const char *closest = ok ? NULL : text_closest(given->at[i], names, frame->columns.count);
        if (!ok)
            error_record(error, STATUS_BAD_INPUT, "%s: unknown column \"%s\"%s%s%s", flag,
                         given->at[i], closest ? "; did you mean \"" : "", closest ? closest : "",
                         closest ? "\"?" : "");
    }
    free(names);
    return ok;
}

static void sort_model_columns(struct dataset *dataset) {
    const char *const *names = columns_model(dataset->options);
    const struct frame_column *required =
        frame_find(&dataset->frame, columns_required(dataset->options));
    struct frame_columns columns = {0};
    frame_match(&dataset->frame, names, &columns);
    for (size_t i = 0; i < columns.count; i++) {
        struct frame_column *column = columns.at[i];
        if (column != required && dataset_constant(dataset, column))
            continue;
        vec_push(&dataset->model, column);
        if (column != required && column == frame_find(&dataset->frame, names[0]))
            vec_push(&dataset->suite, column);
    }
    free(columns.at);
}

static void sort_keys(struct dataset *dataset) {
    static const char *const candidate_keys[] = {"exporter", "opt_patterns", "rtopt", NULL};
    const struct frame_column *exporter = frame_find(&dataset->frame, "exporter");
    struct frame_columns columns = {0};
    /* The order of the usual keys, then any others. */
    VEC(const char *) order = {0};
    for (const char *const *key = columns_keys(dataset->options); *key; key++)
        vec_push(&order, *key);
    vec_push(&order, "*");
    vec_push(&order, NULL);
    frame_match(&dataset->frame, order.at, &columns);
    for (size_t i = 0; i < columns.count; i++) {
        struct frame_column *column = columns.at[i];
        if (column->info.role != COLUMN_KEY ||
            (column != exporter && dataset_constant(dataset, column)))
            continue;
        if (column == exporter || columns_among(candidate_keys, column->name))
            vec_push(&dataset->candidate, column);
        else
            vec_push(&dataset->setting, column);
    }
    free(order.at);
    free(columns.at);
}

static bool read_rows(struct dataset *dataset, struct aggregate_options *options,
                      const struct strings *paths, const struct strings *exclude,
                      struct error *error) {
    const struct frame *frame = &dataset->frame;
    struct loader loader = {
        .options = options, .frame = &dataset->frame, .row_counts = &dataset->row_counts};
    bool ok = inputs_read(&loader, paths, exclude, error);
    if (ok && !frame->sources.count)
        ok = error_set(error, "every file was skipped or excluded, for the reasons above");
    ok = ok && loader_finish(&loader, error) &&
         check_names(frame, "--model-columns", &options->model_columns, error) &&
         check_names(frame, "--keys", &options->keys, error) &&
         check_names(frame, "--add-keys", &options->more_keys, error) &&
         check_names(frame, "--column-keys", &options->column_keys, error);
    loader_free(&loader);
    if (ok && !frame->rows.count) {
        char *row_counts = row_counts_describe(&dataset->row_counts);
        ok = error_set(error, "no row is left to aggregate: %s", row_counts);
        free(row_counts);
    }
    return ok;
}

bool dataset_load(struct dataset *dataset, struct aggregate_options *options,
                  const struct strings *paths, const struct strings *exclude, struct error *error) {
    const struct frame *frame = &dataset->frame;
    dataset->options = options;
    if (!read_rows(dataset, options, paths, exclude, error))
        return false;
    dataset->tracked_rows = frame->rows.count;
    sort_model_columns(dataset);
    sort_keys(dataset);
    if (!duplicates_drop(dataset, error))
        return false;
    dataset->groups = PARTITION_BY(frame, &dataset->suite, &dataset->setting, &dataset->candidate);
    dataset->experiments = PARTITION_BY(frame, &dataset->setting, &dataset->candidate);
    dataset->cases = PARTITION_BY(frame, &dataset->model, &dataset->setting);
    formulas_apply(dataset);
    return true;
}

bool dataset_check_metrics(const struct dataset *dataset, struct error *error) {
    return check_names(&dataset->frame, "--report-on", &dataset->options->report_on, error);
}

void dataset_free(struct dataset *dataset) {
    partition_free(&dataset->groups);
    partition_free(&dataset->experiments);
    partition_free(&dataset->cases);
    free(dataset->suite.at);
    free(dataset->model.at);
    free(dataset->setting.at);
    free(dataset->candidate.at);
    frame_free(&dataset->frame);
}
