#include "coordinator/aggregate/compute/dataset.h"

#include "common/util/log.h"
#include "coordinator/aggregate/compute/benchmark_suite.h"
#include "coordinator/aggregate/read/inputs.h"

const char *dataset_constant(const struct dataset *dataset, const struct frame_column *column) {
    if (column->derived || column->tracker.varied)
        return NULL;
    if (!column->tracker.value)
        return "";
    return column->tracker.filled == dataset->tracked_rows ? column->tracker.value : NULL;
}

bool dataset_is_load_test(const struct dataset *dataset) {
    return dataset->frame.has_load_tests && !frame_find(&dataset->frame, "speedup");
}

bool dataset_check_names(const struct dataset *dataset, const char *flag,
                         const struct strings *given, struct error *error) {
    VEC(const char *) names = {0};
    for (size_t i = 0; i < dataset->frame.columns.count; i++)
        vec_push(&names, dataset->frame.columns.at[i]->name);
    bool ok = true;
    for (size_t i = 0; ok && i < given->count; i++) {
        ok = frame_find(&dataset->frame, given->at[i]) != NULL;
        for (size_t j = 0; !ok && j < names.count; j++)
            ok = columns_match(given->at[i], names.at[j]);
        if (!ok) {
            error_set(error, "%s: unknown column \"%s\"", flag, given->at[i]);
            error_suggest(error, given->at[i], names.at, names.count);
        }
    }
    free(names.at);
    return ok;
}

static void find_model_columns(struct dataset *dataset) {
    const char *const *names = COLUMNS_LIST(dataset->options, model_columns);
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

static void find_keys(struct dataset *dataset) {
    static const char *const candidate_keys[] = {"exporter", "opt_patterns", "rtopt", NULL};
    const struct frame_column *exporter = frame_find(&dataset->frame, "exporter");
    struct frame_columns columns = {0};
    /* The listed keys in their order, then any others. */
    VEC(const char *) order = {0};
    for (const char *const *key = COLUMNS_LIST(dataset->options, keys); *key; key++)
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

/* In order of precedence. */
static const char *const date_names[] = {"date_start", "timestamp", "date", NULL};

const char *dataset_date(const struct frame *frame, size_t row) {
    const char *date = "";
    for (const char *const *name = date_names; *name && !*date; name++)
        date = frame_text(frame_find(frame, *name), row);
    return date;
}

/* Files may date their rows in different columns, so each row's first date is compared first. */
static int compare_dates(const struct frame *frame, size_t a, size_t b, const char *dates[2]) {
    dates[0] = dataset_date(frame, a);
    dates[1] = dataset_date(frame, b);
    for (const char *const *name = date_names; *name && text_equal(dates[0], dates[1]); name++) {
        const struct frame_column *column = frame_find(frame, *name);
        if (*frame_text(column, a) && *frame_text(column, b)) {
            dates[0] = frame_text(column, a);
            dates[1] = frame_text(column, b);
        }
    }
    return strcmp(dates[0], dates[1]);
}

/* 'a.csv:2 and b.csv:7 both have model "bert", exporter "onnx"'. The caller frees it. */
static char *describe_pair(const struct frame *frame, const struct frame_columns *columns, size_t a,
                           size_t b) {
    struct origin first = frame->rows.at[a], second = frame->rows.at[b];
    struct text text = {0};
    text_addf(&text, "%s:%zu and %s:%zu both have", frame->sources.at[first.source], first.line,
              frame->sources.at[second.source], second.line);
    for (size_t i = 0; i < columns->count; i++)
        text_addf(&text, "%s %s \"%.100s\"", i ? "," : "", columns->at[i]->name,
                  frame_text(columns->at[i], a));
    return text_take(&text);
}

/* Another tool's files may differ only in their folders, or in the dates in their names. */
static const char *key_to_add(const struct frame *frame, size_t a, size_t b) {
    static const char *const names[] = {"folder", "file_date"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const struct frame_column *column = frame_find(frame, names[i]);
        if (!text_equal(frame_text(column, a), frame_text(column, b)))
            return names[i];
    }
    return NULL;
}

/* Of two duplicates with one date the later stays. Two dates need --keep-more-recent. */
static bool choose(struct dataset *dataset, const struct frame_columns *columns, size_t *kept,
                   size_t later, struct error *error) {
    const char *dates[2];
    int order = compare_dates(&dataset->frame, *kept, later, dates);
    size_t *dropped = dataset->counts.dropped;
    bool refused = order && !dataset->options->keep_more_recent;
    if (refused || (!order && !dropped[DROP_DUPLICATE])) {
        char *pair = describe_pair(&dataset->frame, columns, *kept, later);
        const char *key = key_to_add(&dataset->frame, *kept, later);
        if (refused)
            error_set(error,
                      "%s, dated \"%s\" and \"%s\"; add --keep-more-recent, or keep both with "
                      "--add-keys",
                      pair, dates[0], dates[1]);
        else if (key)
            log_warning("%s; the last is used; keep both with --add-keys %s", pair, key);
        else
            log_warning(
                "%s; the last is used, unless --add-keys names a column that tells them apart",
                pair);
        free(pair);
    }
    dropped[order ? DROP_OLDER : DROP_DUPLICATE]++;
    if (order <= 0)
        *kept = later;
    return !refused;
}

/* Also sorts the rows by model and keys. */
static bool drop_duplicates(struct dataset *dataset, struct error *error) {
    struct partition same =
        PARTITION_BY(&dataset->frame, &dataset->model, &dataset->setting, &dataset->candidate);
    size_t *kept = memory_new(same.count, sizeof *kept);
    bool ok = true;
    for (size_t i = 0; ok && i < same.count; i++) {
        struct part part = partition_part(&same, i);
        kept[i] = part.rows[0];
        for (size_t j = 1; ok && j < part.count; j++)
            ok = choose(dataset, &same.columns, &kept[i], part.rows[j], error);
    }
    if (ok)
        frame_select(&dataset->frame, kept, same.count);
    free(kept);
    partition_free(&same);
    return ok;
}

bool dataset_load(struct dataset *dataset, struct aggregate_options *options,
                  const struct strings *paths, const struct strings *exclude, struct error *error) {
    const struct frame *frame = &dataset->frame;
    dataset->options = options;
    struct loader loader = {
        .options = options, .frame = &dataset->frame, .counts = &dataset->counts};
    bool ok = inputs_read(&loader, paths, exclude, error);
    if (ok && !frame->sources.count)
        ok = error_set(error, "every file was skipped or excluded, for the reasons above");
    ok = ok && loader_finish(&loader, error) &&
         dataset_check_names(dataset, "--model-columns", &options->model_columns, error) &&
         dataset_check_names(dataset, "--keys", &options->keys, error) &&
         dataset_check_names(dataset, "--add-keys", &options->more_keys, error) &&
         dataset_check_names(dataset, "--column-keys", &options->column_keys, error);
    loader_free(&loader);
    if (ok && !frame->rows.count) {
        char *counts = row_counts_describe(&dataset->counts);
        ok = error_set(error, "no row is left to aggregate: %s", counts);
        free(counts);
    }
    if (!ok)
        return false;
    dataset->tracked_rows = frame->rows.count;
    find_model_columns(dataset);
    find_keys(dataset);
    benchmark_suite_arrange(dataset);
    if (!drop_duplicates(dataset, error))
        return false;
    dataset->groups = PARTITION_BY(frame, &dataset->suite, &dataset->setting, &dataset->candidate);
    dataset->experiments = PARTITION_BY(frame, &dataset->setting, &dataset->candidate);
    dataset->cases = PARTITION_BY(frame, &dataset->model, &dataset->setting);
    return true;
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
