/* Takes rows from any kind of file into a frame, dropping and counting those that do not count.
 * It borrows the options, the frame and the tally. */
#ifndef BATCHSWEEP_AGGREGATE_READ_LOADER_H
#define BATCHSWEEP_AGGREGATE_READ_LOADER_H

#include "coordinator/aggregate/read/frame.h"
#include "coordinator/aggregate/read/normalize.h"
#include "coordinator/aggregate/read/row_counts.h"

/* A column's last cell, as written and as tidied. Most cells repeat the one above. */
struct recent_cell {
    struct text written, normalized;
};

/* Set the first three members, and the rest to zero. */
struct loader {
    struct aggregate_options *options;
    struct frame *frame;
    struct row_counts *row_counts;
    size_t loaded_columns, loaded_bytes;
    bool saw_last_step, saw_other_step;

    /* Of the current file. A place is an index into its columns, or their count for none. */
    struct cell_format format;
    struct frame_columns columns;
    VEC(size_t) model_places;
    VEC(size_t) filter_places;
    size_t step_place, export_error_place;
    VEC(struct recent_cell) recent; /* by place */
    struct text scratch;
};

/* Starts a file with these columns. The caller may then change the format. */
bool loader_begin(struct loader *loader, const char *source, const char *const *names, size_t count,
                  struct error *error);

/* Cells past the count are blank. */
bool loader_row(struct loader *loader, const char *const *cells, size_t count, size_t line,
                struct error *error);

/* Counts a row that the file's reader has dropped. */
void loader_drop(struct loader *loader, enum drop_reason reason);

/* Settles what depends on all the files. Each column's `watch` is then of the frame's rows. */
bool loader_finish(struct loader *loader, struct error *error);
void loader_free(struct loader *loader);

#endif
