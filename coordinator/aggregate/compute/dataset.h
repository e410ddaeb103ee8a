/* The rows that count, one for each model and experiment, and how they are grouped.
 *
 * Keys are of two sorts. The exporter and its options name a *rival*; the others, such as the
 * device and the precision, name the *setting* in which rivals are compared. */
#ifndef BATCHSWEEP_AGGREGATE_COMPUTE_DATASET_H
#define BATCHSWEEP_AGGREGATE_COMPUTE_DATASET_H

#include "coordinator/aggregate/compute/partition.h"
#include "coordinator/aggregate/read/row_counts.h"

/* Start from {0}. It borrows the options, and owns the rest. */
struct dataset {
    const struct aggregate_options *options;
    struct frame frame;
    struct row_counts row_counts;
    size_t tracked_rows; /* those that the columns' watches saw: duplicates too */

    /* The columns that vary, and in any case the exporter and the model's name. `model` has the
     * suite's column too. */
    struct frame_columns suite, model, setting, candidate;

    struct partition groups;      /* by suite, setting and rival */
    struct partition experiments; /* by setting and rival */
    struct partition cases;       /* by model and setting: rows that compete with each other */
};

/* Reads the files, drops what does not count, and adds the formulas' columns. It says on stderr
 * what it skipped and dropped. Free the dataset whatever it returns. */
bool dataset_load(struct dataset *dataset, struct aggregate_options *options,
                  const struct strings *paths, const struct strings *exclude, struct error *error);
void dataset_free(struct dataset *dataset);

/* Refuses a metric to report on that is neither in the files nor a formula's. */
bool dataset_check_metrics(const struct dataset *dataset, struct error *error);

/* The value that every row has in the column, "" included; NULL if they differ. */
const char *dataset_constant(const struct dataset *dataset, const struct frame_column *column);

#endif
