/* Takes rows from any kind of file into a frame, dropping and counting those that do not count.
 * It borrows the options, the frame and the tally. */
#ifndef BATCHSWEEP_AGGREGATE_INTAKE_H
#define BATCHSWEEP_AGGREGATE_INTAKE_H

#include "coordinator/aggregate/frame.h"
#include "coordinator/aggregate/spelling.h"
#include "coordinator/aggregate/tally.h"

/* A column's last cell, as written and as tidied. Most cells repeat the one above. */
struct recent_cell {
    struct text written, tidied;
};

/* Set the first three members, and the rest to zero. */
struct intake {
    struct aggregate_options *options;
    struct frame *frame;
    struct tally *tally;
    size_t held_columns, held_bytes;
    bool saw_last_step, saw_other_step;

    /* Of the current file. A place is an index into its columns, or their count for none. */
    struct spelling spelling;
    struct frame_columns columns;
    VEC(size_t) model_places;
    VEC(size_t) filter_places;
    size_t step_place, export_error_place;
    VEC(struct recent_cell) recent; /* by place */
    struct text scratch;
};

/* Starts a file with these columns. The caller may then change the spelling. */
bool intake_begin(struct intake *intake, const char *source, const char *const *names, size_t count,
                  struct error *error);

/* Cells past the count are blank. */
bool intake_row(struct intake *intake, const char *const *cells, size_t count, size_t line,
                struct error *error);

/* Counts a row that the file's reader has dropped. */
void intake_drop(struct intake *intake, enum drop_reason reason);

/* Settles what depends on all the files. Each column's `watch` is then of the frame's rows. */
bool intake_finish(struct intake *intake, struct error *error);
void intake_free(struct intake *intake);

#endif
