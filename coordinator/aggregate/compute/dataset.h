/* The rows to aggregate, one for each model and experiment, and their groupings.
 *
 * An *experiment* is one value of each key column. The exporter and its options identify a
 * *candidate*. The other keys, such as the device and the dtype, are the *setting* in which
 * candidates are compared. A *case* is one model in one setting. */
#ifndef BATCHSWEEP_AGGREGATE_COMPUTE_DATASET_H
#define BATCHSWEEP_AGGREGATE_COMPUTE_DATASET_H

#include "coordinator/aggregate/compute/partition.h"
#include "coordinator/aggregate/read/loader.h"

/* Start from {0}. It borrows the options, and owns the rest. */
struct dataset {
    const struct aggregate_options *options;
    struct frame frame;
    struct row_counts counts;
    size_t tracked_rows; /* the rows that the columns' trackers saw, including duplicates */

    /* Only columns that vary, plus the exporter and the model's name. `model` includes `suite`. */
    struct frame_columns suite, model, setting, candidate;

    struct partition groups;      /* by suite, setting and candidate */
    struct partition experiments; /* by setting and candidate */
    struct partition cases;       /* by model and setting */
};

/* Reads the files, drops duplicates, and groups the rows. Free the dataset even if this fails. */
bool dataset_load(struct dataset *dataset, struct aggregate_options *options,
                  const struct strings *paths, const struct strings *exclude, struct error *error);
void dataset_free(struct dataset *dataset);

/* Refuses a name or pattern, given with the flag, that matches no column. */
bool dataset_check_names(const struct dataset *dataset, const char *flag,
                         const struct strings *given, struct error *error);

/* The value that every row has in the column, which may be ""; NULL if they differ. */
const char *dataset_constant(const struct dataset *dataset, const struct frame_column *column);

/* Whether it has throughputs under load, and no speedups. */
bool dataset_is_load_test(const struct dataset *dataset);

/* The row's date, or "". The frame owns the text. */
const char *dataset_date(const struct frame *frame, size_t row);

#endif
