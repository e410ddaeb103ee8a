/* What a level or a verdict does not show, in words. Each is "" if there is nothing to say, and the
 * caller frees it. */
#ifndef BATCHSWEEP_HISTORY_NOTES_H
#define BATCHSWEEP_HISTORY_NOTES_H

#include "coordinator/history/history.h"

/* Why the night has no level, or has it from another size. */
char *notes_of_night(const struct night *night, int64_t batch);

char *notes_of_curve(const struct curve_history *curve);

#endif
