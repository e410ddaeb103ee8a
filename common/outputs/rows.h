/* What the output check measured at one point, as stored in its `output_rows`. A row is some values
 * of one output for one item, always from the same places in that item's output. */
#ifndef BATCHSWEEP_OUTPUTS_ROWS_H
#define BATCHSWEEP_OUTPUTS_ROWS_H

#include "common/records/record.h"

enum {
    CHECK_ITEMS = 5,
    CHECK_OUTPUTS = 16,
};

/* The calls of the model that rows come from. The numbers are stored. */
enum check_call {
    CHECK_ALONE,  /* the item alone; or a batch of its copies, if the model takes no batch of one */
    CHECK_AGAIN,  /* the same once more */
    CHECK_BATCH,  /* a batch of distinct items: of the item's rows, the least like CHECK_ALONE */
    CHECK_MOVED,  /* that batch in another order: the row least like CHECK_BATCH */
    CHECK_COPIES, /* a batch of the item's copies: the row at the position of CHECK_BATCH's */
    CHECK_ODD_COPY, /* of those copies, the row least like CHECK_COPIES */
    CHECK_CALL_COUNT
};

/* How an output's shape in a batch fits its shape alone, the best fit first. These are stored. */
enum row_fit {
    FIT_EXACT,
    FIT_PADDED,  /* longer in the batch; the row is from the part that it also has alone */
    FIT_WHOLE,   /* no axis follows the batch; the row is from the whole output */
    FIT_MISSING, /* too few rows: `size` says how many, and there are no values */
    FIT_NONE,    /* no values */
};

/* {0} is no row. The values are borrowed. An infinity is stored as ROW_INFINITY, which JSON keeps.
 */
struct row {
    int64_t call, output, item, batch, position;
    int64_t given; /* 1 if the item is the user's, 0 if it is generated */
    int64_t fit;
    int64_t size; /* how many values the item's output has, of which the row holds `count` */
    int64_t count;
    const double *values;
};

#define ROW_INFINITY 1e300

/* One output's rows. */
struct output_rows {
    int64_t output; /* its place among the model's outputs */
    int64_t fit;    /* the worst of its CHECK_BATCH rows */
    struct row of[CHECK_CALL_COUNT][CHECK_ITEMS];
};

struct rows {
    VEC(struct output_rows) outputs;
};

void rows_append(struct series *stored, const struct row *row);

/* The rows borrow from the series, and end where it is damaged. The caller frees outputs.at. */
struct rows rows_read(const struct series *stored);

/* NULL if there are none of that output. */
const struct output_rows *rows_find(const struct rows *rows, int64_t output);

#endif
