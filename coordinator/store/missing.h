/* Says what the results of a sweep in parts still lack. */
#ifndef BATCHSWEEP_STORE_MISSING_H
#define BATCHSWEEP_STORE_MISSING_H

#include "coordinator/store/results.h"

/* For each class of device, a sentence names the models that were left to other parts and have no
 * curve. More name the parts that have not started or not finished. The results must be those of
 * this one file. */
void missing_describe(const char *path, const struct results *results, struct strings *lines);

#endif
