/* The rows of every file, by column. It owns its columns, whose addresses never change. */
#ifndef BATCHSWEEP_AGGREGATE_READ_FRAME_H
#define BATCHSWEEP_AGGREGATE_READ_FRAME_H

#include <math.h>
#include <stdint.h>

#include "common/util/map.h"
#include "coordinator/aggregate/read/columns.h"

/* Whether some rows all have one value in a column, which needs no copy of them. */
struct value_tracker {
    char *value;   /* the first that was not blank */
    size_t filled; /* rows that have it */
    bool varied;
};

struct frame_column {
    char *name;
    struct column_info info;
    bool loaded;  /* whether its cells are in memory */
    bool derived; /* a formula's: it has numbers alone */
    bool hidden;  /* by a later one of its name, which is a formula's */
    struct text pool;
    VEC(uint32_t) cells; /* offsets into the pool; 0 is a blank, and so are rows past the count */
    double *numbers;
    struct value_tracker tracker,
        blank_step_tracker; /* the second is for rows that may yet be dropped */
};

struct frame_columns {
    struct frame_column **at;
    size_t count, capacity;
};

struct origin {
    uint32_t source; /* an index into the frame's sources */
    bool blank_step;
    size_t line;
};

/* Start from {0}. */
struct frame {
    struct frame_columns columns;
    struct map by_name; /* folded */
    VEC(struct origin) rows;
    struct strings sources;
};

/* NULL if there is none. `backend` finds `exporter`, unless both exist. */
struct frame_column *frame_find(const struct frame *frame, const char *name);

/* Appends the columns that the patterns name, in the patterns' order, which end in NULL. */
void frame_match(const struct frame *frame, const char *const *patterns,
                 struct frame_columns *columns);

/* Adds an empty column, which frame_find gives for that name from then on. */
struct frame_column *frame_add(struct frame *frame, const char *name, struct column_info info);

/* Adds a formula's column, and returns its numbers, all NAN, for the caller to fill. */
double *frame_derive(struct frame *frame, const char *name);

/* Sets a cell below all that the column has, and returns the bytes that this took. */
size_t frame_put(struct frame_column *column, size_t row, const char *text);

/* "" for a blank, and for a NULL column. */
static inline const char *frame_text(const struct frame_column *column, size_t row) {
    bool filled = column && row < column->cells.count && column->cells.at[row];
    return filled ? column->pool.data + column->cells.at[row] : "";
}

/* A number for each row, NAN where it has none; NULL if the column is absent or not held. */
const double *frame_numbers(const struct frame *frame, const char *name);

static inline double frame_number(const double *numbers, size_t row) {
    return numbers ? numbers[row] : NAN;
}

/* Keeps only these rows, in this order. Call it before any numbers are asked for. */
void frame_select(struct frame *frame, const size_t *rows, size_t count);

void frame_free(struct frame *frame);

#endif
