/* Judges one curve against its baseline. */
#ifndef BATCHSWEEP_COMPARE_COMPARE_CURVE_H
#define BATCHSWEEP_COMPARE_COMPARE_CURVE_H

#include "coordinator/compare/compare.h"

/* Fills in a change that has both its curves. `card_spread` is the standard deviation between the
 * devices of their class, as a ratio. */
void compare_curve(struct change *change, const struct compare_settings *settings,
                   double card_spread);

/* Appends a remark to the change's note. */
void compare_note(struct change *change, const char *format, ...) PRINTF_LIKE(2);

#endif
