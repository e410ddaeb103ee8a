/* What the HDF5 reader and writer share: the tables, and how a record's fields become columns. */
#ifndef BATCHSWEEP_STORE_H5_LAYOUT_H
#define BATCHSWEEP_STORE_H5_LAYOUT_H

#include <hdf5.h>

#include "common/records/records.h"

#define H5_FORMAT_NAME "batchsweep"

/* HDF5 looks for a file of the name even when it works in memory, and none can have this one. */
#define H5_MEMORY_FILE_NAME "/dev/null/results"

enum {
    H5_BLOCK_BYTES = 1 << 20 /* the size of a chunk, and of what is converted at a time */
};

struct h5_table {
    const char *name; /* NULL ends the list */
    const struct record_type *type;
};

extern const struct h5_table h5_tables[];

enum h5_source {
    H5_OWN_FIELD,
    H5_CURVE_FIELD, /* repeated from a point's curve; not read back */
    H5_SERIES_OFFSET,
    H5_SERIES_COUNT /* always follows its offset */
};

struct h5_column {
    char *name;
    const struct field *field;
    enum h5_source source;
    bool present;
    bool ascii;   /* where another program stored it so: HDF5 converts no character set */
    size_t width; /* of a text that lies in the row; 0 for a text of any length, or a number */
    size_t at;    /* in the row */
};

struct h5_layout {
    VEC(struct h5_column) columns;
    size_t row_size;
};

/* The columns of a type's table, all present and with no widths yet. */
void h5_layout_start(const struct record_type *type, struct h5_layout *layout);

/* Places the columns that are present, and returns the rows' type, which the caller closes. */
hid_t h5_layout_finish(struct h5_layout *layout);
void h5_layout_free(struct h5_layout *layout);

bool h5_column_is_text(const struct h5_column *column);

/* What the column means. The caller frees it. */
char *h5_column_help(const struct h5_column *column);

/* A text of the width, or with 0 of any length. The caller closes it. */
hid_t h5_text_type(size_t width, H5T_cset_t characters);

/* Moves a block of a one-dimensional dataset's items to or from memory. */
bool h5_write_block(hid_t dataset, hid_t type, hsize_t first, hsize_t count, const void *block);
bool h5_read_block(hid_t dataset, hid_t type, hsize_t first, hsize_t count, void *block);

/* Closes any kind of identifier, and accepts that of a failed call. */
void h5_close(hid_t id);

/* Call it before HDF5: it keeps the library from printing. */
void h5_start(void);

#endif
