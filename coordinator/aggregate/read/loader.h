/* Loads rows from any kind of file into a frame, and counts the rows that it drops. */
#ifndef BATCHSWEEP_AGGREGATE_READ_LOADER_H
#define BATCHSWEEP_AGGREGATE_READ_LOADER_H

#include "coordinator/aggregate/read/frame.h"
#include "coordinator/aggregate/read/normalize.h"

enum drop_reason {
    DROP_HEADER,
    DROP_NOTE,
    DROP_BLANK_MODEL,
    DROP_STEP,
    DROP_FILTER,
    DROP_JOINED,
    DROP_DUPLICATE,
    DROP_OLDER,
    DROP_REASONS
};

struct row_counts {
    size_t read, dropped[DROP_REASONS];
};

extern const struct drop_label { const char *key, *phrase; } drop_labels[DROP_REASONS];

/* "8 rows read, 4 kept; dropped: 4 ...". The caller frees it. */
char *row_counts_describe(const struct row_counts *counts);

/* Caches a column's last cell, because most cells repeat the one above. */
struct recent_cell {
    struct text written, normalized;
};

/* Set the first three members, which are borrowed, and zero the rest. */
struct loader {
    struct aggregate_options *options;
    struct frame *frame;
    struct row_counts *counts;
    size_t loaded_columns, loaded_bytes;
    bool saw_last_step, saw_other_step;
    size_t shared_folder_length; /* of the start that all the files' paths share */

    /* The current file. A place is an index into its columns; their count means absent. */
    struct cell_format format;
    enum row_kind row_kind;
    struct frame_columns columns;
    VEC(size_t) model_places;
    VEC(size_t) filter_places;
    size_t step_place, export_error_place;
    VEC(struct recent_cell) recent; /* by place */
    struct text scratch;
};

/* Starts a file with these columns. The caller may then change the format and the row kind. */
bool loader_begin(struct loader *loader, const char *source, const char *const *names, size_t count,
                  struct error *error);

/* Loads a column of the current file whatever the outputs need. `is_key` adds it to the default
 * keys. */
void loader_adopt(struct loader *loader, size_t place, bool is_key);

/* Cells past the count are blank. */
bool loader_row(struct loader *loader, const char *const *cells, size_t count, size_t line,
                struct error *error);

/* Counts a row that the file's reader has dropped. */
void loader_drop(struct loader *loader, enum drop_reason reason);

/* Call it after the last file, to drop rows with a blank STEP and check the filters. */
bool loader_finish(struct loader *loader, struct error *error);
void loader_free(struct loader *loader);

#endif
