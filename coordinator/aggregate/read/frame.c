#include "coordinator/aggregate/read/frame.h"

#include "coordinator/input/number.h"

struct frame_column *frame_find(const struct frame *frame, const char *name) {
    char *folded = columns_fold(name);
    struct frame_column *column = map_get(&frame->by_name, folded);
    free(folded);
    const char *canonical = column ? NULL : columns_canonical(name);
    return canonical ? map_get(&frame->by_name, canonical) : column;
}

void frame_match(const struct frame *frame, const char *const *patterns,
                 struct frame_columns *columns) {
    bool *taken = memory_new(frame->columns.count, sizeof *taken);
    for (; *patterns; patterns++) {
        const struct frame_column *named = frame_find(frame, *patterns);
        for (size_t i = 0; i < frame->columns.count; i++) {
            struct frame_column *column = frame->columns.at[i];
            bool matches = columns_match(*patterns, column->name) && !column->hidden;
            if (!taken[i] && (column == named || matches)) {
                taken[i] = true;
                vec_push(columns, column);
            }
        }
    }
    free(taken);
}

struct frame_column *frame_add(struct frame *frame, const char *name, struct column_info info) {
    struct frame_column *column = memory_new(1, sizeof *column);
    *column = (struct frame_column){.name = text_copy(name), .info = info};
    vec_push(&frame->columns, column);
    char *folded = columns_fold(name);
    struct frame_column *before = map_get(&frame->by_name, folded);
    if (before)
        before->hidden = true;
    map_put(&frame->by_name, folded, column);
    free(folded);
    return column;
}

double *frame_derive(struct frame *frame, const char *name) {
    struct frame_column *column = frame_add(frame, name, (struct column_info){0});
    column->loaded = column->derived = true;
    column->numbers = memory_new(frame->rows.count, sizeof *column->numbers);
    for (size_t row = 0; row < frame->rows.count; row++)
        column->numbers[row] = NAN;
    return column->numbers;
}

size_t frame_put(struct frame_column *column, size_t row, const char *text) {
    if (!*text)
        return 0;
    size_t before = column->pool.length, count = column->cells.count;
    uint32_t offset = count ? column->cells.at[count - 1] : 0;
    if (!offset || !text_equal(column->pool.data + offset, text)) {
        /* Skips the previous text's NUL, or offset 0, which means blank. */
        offset = (uint32_t)++column->pool.length;
        text_add(&column->pool, text);
    }
    while (column->cells.count < row)
        vec_push(&column->cells, 0);
    vec_push(&column->cells, offset);
    return column->pool.length - before;
}

void frame_copy_cell(struct frame_column *column, size_t from, size_t to) {
    while (column->cells.count <= from || column->cells.count <= to)
        vec_push(&column->cells, 0);
    column->cells.at[to] = column->cells.at[from];
}

const double *frame_numbers(const struct frame *frame, const char *name) {
    struct frame_column *column = frame_find(frame, name);
    if (!column || !column->loaded)
        return NULL;
    if (!column->numbers) {
        column->numbers = memory_new(frame->rows.count, sizeof *column->numbers);
        for (size_t row = 0; row < frame->rows.count; row++)
            column->numbers[row] = number_value(frame_text(column, row));
    }
    return column->numbers;
}

static void select_cells(struct frame_column *column, const size_t *rows, size_t count) {
    uint32_t *cells = memory_new(count, sizeof *cells);
    for (size_t i = 0; i < count; i++)
        cells[i] = rows[i] < column->cells.count ? column->cells.at[rows[i]] : 0;
    free(column->cells.at);
    column->cells.at = cells;
    column->cells.count = column->cells.capacity = count;
}

void frame_select(struct frame *frame, const size_t *rows, size_t count) {
    for (size_t i = 0; i < frame->columns.count; i++)
        if (frame->columns.at[i]->cells.count)
            select_cells(frame->columns.at[i], rows, count);
    struct origin *origins = memory_new(count, sizeof *origins);
    for (size_t i = 0; i < count; i++)
        origins[i] = frame->rows.at[rows[i]];
    free(frame->rows.at);
    frame->rows.at = origins;
    frame->rows.count = frame->rows.capacity = count;
}

void frame_free(struct frame *frame) {
    for (size_t i = 0; i < frame->columns.count; i++) {
        struct frame_column *column = frame->columns.at[i];
        free(column->name);
        free(column->pool.data);
        free(column->cells.at);
        free(column->numbers);
        free(column->tracker.value);
        free(column->blank_step_tracker.value);
        free(column);
    }
    free(frame->columns.at);
    free(frame->rows.at);
    map_free(&frame->by_name);
    strings_free(&frame->sources);
}
