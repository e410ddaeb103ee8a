/* What one output's rows show of the model itself: whether it repeats itself, and whether an item's
 * output depends on the other items of its batch. Both are given as errors (see difference.h). */
#ifndef BATCHSWEEP_ANALYSIS_DEPENDENCE_H
#define BATCHSWEEP_ANALYSIS_DEPENDENCE_H

#include "common/outputs/difference.h"

/* A constant has an error of 1, so no limit that is derived from the rows may exceed this. */
#define MAX_DERIVED_LIMIT 0.5

/* How far an item's output is from itself, when it runs alone twice. */
double dependence_on_chance(const struct output_rows *rows, const struct dtype *precision);

/* How far rows change when the batch's items change places, or between copies of one item. No right
 * model's do. NAN if those calls were not made. */
double dependence_on_position(const struct output_rows *rows, const struct dtype *precision);

/* Whether the other items, and not the position or the size of the batch, explain why the rows
 * differ from those alone: as with dynamic quantisation, batch statistics or unmasked padding. */
bool dependence_on_batch(const struct output_rows *rows, const struct dtype *precision);

#endif
