/* What else changed when a curve's level did. Any of it may be the cause. */
#ifndef BATCHSWEEP_HISTORY_CAUSES_H
#define BATCHSWEEP_HISTORY_CAUSES_H

#include "coordinator/history/history.h"

/* Appends how two nights differ in their software, power limit, model files and settings. */
void causes_between(const struct night *before, const struct night *after,
                    struct setup_differences *differences);

/* The same for the start of a change, with hosts or devices, and a size that began to fail.
 * What changes every night is left out. */
void causes_of_change(const struct curve_history *curve, const struct trend_change *change,
                      struct setup_differences *differences);

#endif
