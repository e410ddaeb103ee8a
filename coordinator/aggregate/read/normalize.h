/* Turns a cell, as one file spells it, into its one format. It never guesses. */
#ifndef BATCHSWEEP_AGGREGATE_READ_NORMALIZE_H
#define BATCHSWEEP_AGGREGATE_READ_NORMALIZE_H

#include "coordinator/aggregate/read/columns.h"

/* What a file has shown of its habits: sets of decimal_mark and of date_order. Only a set of one
 * settles a cell that could be read in two ways. */
struct cell_format {
    unsigned marks, orders;
    bool point_is_usual; /* with no evidence of commas, 1.234 is not in doubt */
    bool not_utf8;       /* set once a cell was not UTF-8 */
};

/* Replaces *cell with a text that is "" for no value, and that may be held in `scratch`. */
bool normalize_cell(struct cell_format *format, const struct column_info *info, const char **cell,
                    struct text *scratch, struct error *error);

/* The text less the apostrophe that our own CSVs put before what looks like a formula. */
const char *normalize_unguard(const char *text);

/* "1" or "0" for a word such as True or no; any other text as it is. */
const char *normalize_switch(const char *text);

#endif
