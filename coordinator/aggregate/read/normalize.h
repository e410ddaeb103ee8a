/* Rewrites cells in one standard format. An ambiguous cell is an error, never a guess. */
#ifndef BATCHSWEEP_AGGREGATE_READ_NORMALIZE_H
#define BATCHSWEEP_AGGREGATE_READ_NORMALIZE_H

#include "coordinator/aggregate/read/columns.h"

/* The sets of decimal marks and date orders that were seen in a file. An ambiguous cell can be read
 * only if the set has exactly one member. */
struct cell_format {
    unsigned marks, orders;
    bool point_is_usual; /* 1.234 is unambiguous unless decimal commas were seen */
    bool not_utf8;       /* set once a cell was not UTF-8 */
};

/* Replaces *cell with its standard form, "" for no value, which may point into `scratch`. */
bool normalize_cell(struct cell_format *format, const struct column_info *info, const char **cell,
                    struct text *scratch, struct error *error);

/* Skips the apostrophe that our CSVs put before text that looks like a formula. */
const char *normalize_unguard(const char *text);

/* "1" or "0" for a word such as True or no; any other text as it is. */
const char *normalize_switch(const char *text);

#endif
