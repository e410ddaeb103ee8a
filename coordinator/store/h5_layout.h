/* The layout of an HDF5 result file (docs/results.md), shared by the reader and the writer: a
 * table each for runs, devices, curves and points, and a dataset for each series. */
#ifndef BATCHSWEEP_STORE_H5_LAYOUT_H
#define BATCHSWEEP_STORE_H5_LAYOUT_H

#include <hdf5.h>

#include "common/records/records.h"
#include "common/util/text.h"

#define H5_FORMAT_NAME "batchsweep"

enum {
    H5_BLOCK_BYTES = 1 << 20,       /* the size of a chunk, and of the blocks that are converted */
    H5_SERIES_CHUNK_BYTES = 1 << 16 /* smaller, because one point's values are read at a time */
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
    bool ascii;   /* another program stored it as ASCII, which HDF5 will not convert */
    size_t width; /* of a fixed-length text; 0 for a variable-length text or a number */
    size_t at;    /* its offset in the row */
};

struct h5_layout {
    VEC(struct h5_column) columns;
    size_t row_size;
};

/* The columns of a type's table, all present and with no widths yet. */
void h5_layout_start(const struct record_type *type, struct h5_layout *layout);

/* Sets the offsets of the present columns. Returns the row type, which the caller closes. */
hid_t h5_layout_finish(struct h5_layout *layout);
void h5_layout_free(struct h5_layout *layout);

bool h5_column_is_text(const struct h5_column *column);

/* What the column means. The caller frees it. */
char *h5_column_help(const struct h5_column *column);

/* A string type of that width, or of variable length for 0. The caller closes it. */
hid_t h5_text_type(size_t width, H5T_cset_t characters);

/* These write or read `count` items of a one-dimensional dataset. */
bool h5_write_block(hid_t dataset, hid_t type, hsize_t first, hsize_t count, const void *block);
bool h5_read_block(hid_t dataset, hid_t type, hsize_t first, hsize_t count, void *block);

/* Closes any kind of identifier. Accepts the negative one that a failed call returns. */
void h5_close(hid_t id);

enum h5_mode {
    H5_READ,
    H5_READ_AFRESH, /* sees what others have changed since an H5_READ that is still open */
    H5_CREATE
};

/* Opens a file for reading, or empties it for writing, and makes the library print no errors. The
 * file stays open for as long as any of its objects does. Negative on failure. */
hid_t h5_open(const char *path, enum h5_mode mode);

/* Stops HDF5 from locking files, here and in child processes. A result file is only ever replaced
 * whole, and some file systems have no locks. Call it before any thread starts. */
void h5_forgo_locks(void);

#endif
