/* Runs chosen items through a probe, and reads rows from the outputs. */
#ifndef BATCHSWEEP_CHECK_READER_H
#define BATCHSWEEP_CHECK_READER_H

#include "worker/check/check.h"
#include "worker/check/layout.h"

enum {
    READER_POSITIONS = 64, /* of a batch that are read */
    READER_VALUES = 128,   /* of an item, over all outputs */
};

/* A batch, and the positions in it whose rows are read. All other positions hold `rest`. */
struct arrangement {
    int64_t batch, rest;
    size_t count;
    int64_t positions[READER_POSITIONS], items[READER_POSITIONS];
};

/* Start with only `ask` and `probe`. */
struct reader {
    check_ask *ask;
    void *probe;
    int64_t prepared;      /* the probe's batch size */
    struct reply *failure; /* the probe's, after a function has returned false; take it from here */
    size_t model_outputs;  /* how many the model has */
    size_t outputs;        /* how many of them are read */
    struct output_shape shapes[CHECK_OUTPUTS]; /* of the last call */
};

/* An output's rows, one for each position of an arrangement. They point into the struct. */
struct reading {
    enum row_fit fit; /* the worst of the rows' */
    struct row rows[READER_POSITIONS];
    double values[READER_POSITIONS][READER_VALUES];
};

bool reader_infer(struct reader *reader, const struct arrangement *arrangement);

/* How well the layout fits for all of the arrangement's items; `alone` has a shape for each item.
 */
enum row_fit reader_fit(const struct reader *reader, size_t output, struct layout layout,
                        const struct output_shape *alone, const struct arrangement *arrangement);

/* Reads from the last call, which was of this arrangement. The caller sets `call` and `given`. */
bool reader_read(struct reader *reader, size_t output, struct layout layout,
                 const struct output_shape *alone, const struct arrangement *arrangement,
                 struct reading *reading);

#endif
