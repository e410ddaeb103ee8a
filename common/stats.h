/* Statistics of series of numbers. Series are borrowed, and hold one value at least. */
#ifndef BATCHSWEEP_COMMON_STATS_H
#define BATCHSWEEP_COMMON_STATS_H

#include <stddef.h>

double stats_mean(const double *values, size_t count);

/* The sample standard deviation, over count - 1; 0 for one value. */
double stats_stdev(const double *values, size_t count);

/* The quantile at a fraction from 0 to 1, interpolated as NumPy does. Reorders the values. */
double stats_quantile(double *values, size_t count, double fraction);

/* The same for the median, leaving the values as they are. */
double stats_median(const double *values, size_t count);

/* The factor of a two-sided 95% interval in Student's distribution; `freedom` counts as 1 at
 * least. */
double stats_t95(double freedom);

/* Half the width of the 95% confidence interval for the mean of a series, in which neighbours may
 * be correlated. NAN for one value. */
double stats_margin(const double *values, size_t count);

#endif
