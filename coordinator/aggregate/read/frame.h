/* A data frame: the rows of all the files, stored by column. It owns its columns, whose addresses
 * never change. */
#ifndef BATCHSWEEP_AGGREGATE_READ_FRAME_H
#define BATCHSWEEP_AGGREGATE_READ_FRAME_H

#include <math.h>
#include <stdint.h>

#include "common/util/map.h"
#include "coordinator/aggregate/read/columns.h"

/* Finds out whether a column is constant, without storing its cells. */
struct value_tracker {
    char *value;   /* the first that was not blank */
    size_t filled; /* rows that have it */
    bool varied;
};

struct frame_column {
    char *name;
    struct column_info info;
    bool loaded;
    bool derived; /* computed by a formula; it has `numbers` but no cells */
    bool hidden;  /* by a derived column of the same name */
    struct text pool;
    VEC(uint32_t) cells; /* offsets into the pool; 0 is a blank, and so are rows past the count */
    double *numbers;
    struct value_tracker tracker,
        blank_step_tracker; /* rows with a blank STEP may still be dropped */
};

struct frame_columns {
    struct frame_column **at;
    size_t count, capacity;
};

/* PyTorch's benchmark suite gives a model's speed and its accuracy in a row each. */
enum row_kind {
    ROW_WHOLE,
    ROW_PERFORMANCE,
    ROW_ACCURACY
};

struct origin {
    uint32_t source; /* an index into the frame's sources */
    bool blank_step;
    uint8_t kind; /* an enum row_kind */
    size_t line;
};

/* Start from {0}. */
struct frame {
    struct frame_columns columns;
    struct map by_name; /* folded */
    VEC(struct origin) rows;
    struct strings sources;
    bool has_load_tests; /* rows of perf_analyzer or Model Analyzer, which have no speedup */
};

/* NULL if there is none. An alias such as `backend` finds `exporter`, unless both exist. */
struct frame_column *frame_find(const struct frame *frame, const char *name);

/* Appends the columns that match the NULL-terminated patterns, in the order of the patterns. */
void frame_match(const struct frame *frame, const char *const *patterns,
                 struct frame_columns *columns);

/* Adds an empty column, which hides any earlier one of that name. */
struct frame_column *frame_add(struct frame *frame, const char *name, struct column_info info);

/* Adds a derived column, and returns its numbers, all NAN, for the caller to fill. */
double *frame_derive(struct frame *frame, const char *name);

/* Sets a cell after the column's last, and returns the bytes of text that this added. */
size_t frame_put(struct frame_column *column, size_t row, const char *text);

/* Call it before frame_numbers. */
void frame_copy_cell(struct frame_column *column, size_t from, size_t to);

/* "" for a blank, and for a NULL column. */
static inline const char *frame_text(const struct frame_column *column, size_t row) {
    bool filled = column && row < column->cells.count && column->cells.at[row];
    return filled ? column->pool.data + column->cells.at[row] : "";
}

/* A number for each row, NAN where it has none; NULL if the column is absent or not loaded. */
const double *frame_numbers(const struct frame *frame, const char *name);

static inline double frame_number(const double *numbers, size_t row) {
    return numbers ? numbers[row] : NAN;
}

/* Keeps only these rows, in this order. Call it before frame_numbers. */
void frame_select(struct frame *frame, const size_t *rows, size_t count);

void frame_free(struct frame *frame);

#endif
