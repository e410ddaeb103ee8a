/* Reads one table of an HDF5 result file, and trusts nothing in it. */
#ifndef BATCHSWEEP_STORE_H5_TABLE_READ_H
#define BATCHSWEEP_STORE_H5_TABLE_READ_H

#include "coordinator/store/h5_layout.h"
#include "coordinator/store/results.h"

enum {
    H5_MAX_ROWS = 100 * 1000 * 1000,
    H5_MAX_ROW_BYTES = 16 << 20,
    H5_MAX_EXPANSION = 100 /* of a dataset over the file's size, where someone compressed it */
};

/* A column that the table lacks is not known, and one that we do not know is passed over. */
bool h5_table_read(hid_t file, const struct h5_table *table, struct results *results,
                   struct error *error);

#endif
