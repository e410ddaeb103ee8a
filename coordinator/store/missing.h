/* Says what the results of a sweep in parts still lack. */
#ifndef BATCHSWEEP_STORE_MISSING_H
#define BATCHSWEEP_STORE_MISSING_H

#include "coordinator/store/results.h"

/* Appends sentences. For each class of device that was last swept in parts, they name the models
 * whose results are absent, unfinished or out of date. Then they name the submitted parts that have
 * not started, whose class is not known yet. The results must be those of this one file. */
void missing_describe(const char *path, const struct results *results, struct strings *lines);

#endif
