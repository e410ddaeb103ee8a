/* The rows of PyTorch's benchmark suite, which measures speed and accuracy in separate runs and
 * gives each model a batch size of its own. Call this before duplicates are dropped. */
#ifndef BATCHSWEEP_AGGREGATE_COMPUTE_BENCHMARK_SUITE_H
#define BATCHSWEEP_AGGREGATE_COMPUTE_BENCHMARK_SUITE_H

#include "coordinator/aggregate/compute/dataset.h"

/* Joins each accuracy row to the performance rows of its model and keys. Then, if an experiment
 * ran a model at several batch sizes, makes the batch size a model column. As a key it would give
 * nearly every model a group of its own. */
void benchmark_suite_arrange(struct dataset *dataset);

#endif
