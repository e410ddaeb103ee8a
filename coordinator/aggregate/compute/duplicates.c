#include "coordinator/aggregate/compute/duplicates.h"

#include "common/util/log.h"

/* A later one decides where those before it are equal. */
static const char *const date_names[] = {"date_start", "timestamp", "date", NULL};

const char *duplicates_date(const struct frame *frame, size_t row) {
    const char *date = "";
    for (const char *const *name = date_names; *name && !*date; name++)
        date = frame_text(frame_find(frame, *name), row);
    return date;
}

/* Files may date their rows in different columns, so each row's first date is compared first. */
static int compare_dates(const struct frame *frame, size_t a, size_t b, const char *dates[2]) {
    dates[0] = duplicates_date(frame, a);
    dates[1] = duplicates_date(frame, b);
    for (const char *const *name = date_names; *name && text_equal(dates[0], dates[1]); name++) {
        const struct frame_column *column = frame_find(frame, *name);
        if (*frame_text(column, a) && *frame_text(column, b)) {
            dates[0] = frame_text(column, a);
            dates[1] = frame_text(column, b);
        }
    }
    return strcmp(dates[0], dates[1]);
}

/* "a.csv:2 and b.csv:7 are both of bert, cuda, onnx". The caller frees it. */
static char *describe_pair(const struct frame *frame, const struct frame_columns *columns, size_t a,
                           size_t b) {
    struct origin first = frame->rows.at[a], second = frame->rows.at[b];
    struct text text = {0};
    text_addf(&text, "%s:%zu and %s:%zu are both of", frame->sources.at[first.source], first.line,
              frame->sources.at[second.source], second.line);
    for (size_t i = 0; i < columns->count; i++)
        text_addf(&text, "%s %s \"%.100s\"", i ? "," : "", columns->at[i]->name,
                  frame_text(columns->at[i], a));
    return text_take(&text);
}

/* Makes *kept the row that stays, of itself and a later one. */
static bool choose(struct dataset *dataset, const struct frame_columns *columns, size_t *kept,
                   size_t later, struct error *error) {
    const char *dates[2];
    int order = compare_dates(&dataset->frame, *kept, later, dates);
    size_t *dropped = dataset->row_counts.dropped;
    bool refused = order && !dataset->options->keep_more_recent;
    if (refused || (!order && !dropped[DROP_DUPLICATE])) {
        char *pair = describe_pair(&dataset->frame, columns, *kept, later);
        if (refused)
            error_record(error, STATUS_BAD_INPUT,
                         "%s, dated \"%s\" and \"%s\"; add --keep-more-recent, or keep both with "
                         "--add-keys",
                         pair, dates[0], dates[1]);
        else
            log_warning("%s; of such rows the last counts, unless --add-keys names a column that "
                        "tells them apart",
                        pair);
        free(pair);
    }
    dropped[order ? DROP_OLDER : DROP_DUPLICATE]++;
    if (order <= 0)
        *kept = later;
    return !refused;
}

bool duplicates_drop(struct dataset *dataset, struct error *error) {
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
