#include "coordinator/aggregate/write/listing.h"

#include "coordinator/aggregate/compute/failures.h"
#include "coordinator/aggregate/compute/formulas.h"
#include "coordinator/aggregate/write/cells.h"

bool listing_clean(const struct dataset *dataset, struct table *table, struct error *error) {
    const struct frame *frame = &dataset->frame;
    const struct frame_column *step = frame_find(frame, "STEP");
    struct frame_columns columns = {0};
    for (size_t i = 0; i < frame->columns.count; i++)
        if (!frame->columns.at[i]->derived)
            vec_push(&columns, frame->columns.at[i]);
    bool ok = cells_check_size(frame->rows.count, columns.count, "add a filter", error);
    cells_add_names(table, &columns);
    for (size_t row = 0; ok && row < frame->rows.count; row++) {
        for (size_t i = 0; i < columns.count; i++) {
            /* When it is read again, a blank STEP must not be taken for an export's. */
            if (columns.at[i] == step && !*frame_text(step, row))
                table_add_text(table, "-");
            else
                cells_add(table, columns.at[i], row);
        }
    }
    free(columns.at);
    return ok;
}

/* Adds and returns the columns that identify a row, and then those of the metrics that exist. */
static struct frame_columns add_columns(const struct dataset *dataset, const char *const *metrics,
                                        struct table *table) {
    struct frame_columns columns = {0};
    for (size_t i = 0; i < dataset->experiments.columns.count; i++)
        vec_push(&columns, dataset->experiments.columns.at[i]);
    for (size_t i = 0; i < dataset->model.count; i++)
        vec_push(&columns, dataset->model.at[i]);
    table->name_columns = columns.count;
    frame_match(&dataset->frame, metrics, &columns);
    cells_add_names(table, &columns);
    return columns;
}

void listing_broken(const struct dataset *dataset, struct table *table) {
    static const char *const metrics[] = {"time_latency_eager", NULL};
    const struct frame *frame = &dataset->frame;
    const double *ran = frame_numbers(frame, "status_ran");
    struct frame_columns columns = add_columns(dataset, metrics, table);
    struct failure *failures = failures_find(frame);
    table_add_keys(table, "error_kind error_column error");
    for (size_t i = 0; i < frame->rows.count; i++) {
        size_t row = dataset->experiments.rows[i];
        /* Files without latencies and speedups show a failure only by its message. */
        if (ran ? ran[row] == 1 : !*failures[row].message)
            continue;
        cells_add_row(table, &columns, row);
        table_add_text(table, failures[row].kind);
        table_add_text(table, failures[row].column);
        table_add_text(table, failures[row].message);
    }
    free(failures);
    free(columns.at);
}

void listing_threshold(const struct dataset *dataset, const char *column, bool above,
                       double threshold, struct table *table) {
    const struct frame *frame = &dataset->frame;
    const char *const metrics[] = {column, "time_latency", "time_latency_eager", NULL};
    const double *values = frame_numbers(frame, column);
    struct frame_columns columns = add_columns(dataset, metrics, table);
    for (size_t i = 0; values && i < frame->rows.count; i++) {
        size_t row = dataset->experiments.rows[i];
        double value = values[row];
        if (!isnan(value) &&
            !(above ? formulas_reaches(threshold, value) : formulas_reaches(value, threshold)))
            cells_add_row(table, &columns, row);
    }
    free(columns.at);
}
