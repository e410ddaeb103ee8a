/* Prints a comparison as text, CSV or JSON. */
#ifndef BATCHSWEEP_COMPARE_COMPARE_VIEW_H
#define BATCHSWEEP_COMPARE_COMPARE_VIEW_H

#include "coordinator/compare/compare.h"
#include "coordinator/output/format.h"

void compare_print(const struct comparison *comparison, enum format format, FILE *out);

#endif
