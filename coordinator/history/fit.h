/* Least squares for a series that is flat but for a few ramps. A ramp is 0 up to one value, rises
 * in a straight line to 1 at a later value, and stays there. A step is a ramp between neighbours.
 */
#ifndef BATCHSWEEP_HISTORY_FIT_H
#define BATCHSWEEP_HISTORY_FIT_H

#include <stddef.h>

/* Indices of the last value at 0 and the first at 1. */
struct ramp {
    size_t from, to;
};

/* Borrowed. `x` rises by at least 1 from each value to the next. */
struct fit_data {
    const double *x, *y;
    size_t count;
};

struct fit;

/* The ramps must be linearly independent: see fit_squares_with. */
struct fit *fit_make(struct fit_data data, const struct ramp *ramps, size_t ramp_count);
void fit_free(struct fit *fit);

double fit_value(const struct fit *fit, size_t index);

/* The sum of the squared residuals. */
double fit_squares(const struct fit *fit);

/* The same if that ramp were added, found without a pass over the series. INFINITY if it is a
 * combination of the fit's own. */
double fit_squares_with(const struct fit *fit, struct ramp ramp);

/* The height that the ramp would get. */
double fit_height_of(const struct fit *fit, struct ramp ramp);

/* The variance of the last fitted value less the first, over that of a value. */
double fit_variance_of_rise(const struct fit *fit);

#endif
