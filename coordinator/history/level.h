/* A night's level is its throughput at one batch size, which is the same for all of a curve's
 * nights. So the level does not follow the recommendation, or the sizes that a search happened to
 * try, from night to night. */
#ifndef BATCHSWEEP_HISTORY_LEVEL_H
#define BATCHSWEEP_HISTORY_LEVEL_H

#include "coordinator/history/history.h"

/* Sets the curve's `batch` and `levels`, and each night's `source`. The nights are in order. */
void level_nights(struct curve_history *curve);

/* Whether a failure kept the night from reaching that batch size. */
bool level_is_cut_off(const struct night *night, int64_t batch);

/* Whether the night tried to measure, and nothing worked. */
bool level_has_failed(const struct night *night);

/* Whether the night has no level only because it shares no batch size with those that have. */
bool level_is_unrelated(const struct night *night);

#endif
