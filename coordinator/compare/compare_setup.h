/* Which drivers, libraries and cards differ between the two sides of a comparison. */
#ifndef BATCHSWEEP_COMPARE_COMPARE_SETUP_H
#define BATCHSWEEP_COMPARE_COMPARE_SETUP_H

#include "coordinator/compare/compare.h"

/* Fills in the differences behind the comparison's changes. */
void compare_setups(const struct compare_input inputs[SIDE_COUNT], struct comparison *comparison);

void compare_difference_free(struct difference *difference);

#endif
