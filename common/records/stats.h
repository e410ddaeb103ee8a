/* Statistics of series of numbers. Series are borrowed, and hold one value at least. */
#ifndef BATCHSWEEP_RECORDS_STATS_H
#define BATCHSWEEP_RECORDS_STATS_H

#include <stddef.h>

double stats_mean(const double *values, size_t count);

/* The sample standard deviation, over count - 1; 0 for one value. */
double stats_stdev(const double *values, size_t count);

/* The quantile at a fraction from 0 to 1, interpolated as NumPy does. Reorders the values. */
double stats_quantile(double *values, size_t count, double fraction);

/* The middle value, or the lower of two: disturbances only ever slow a sample. Reorders them. */
double stats_lower_median(double *values, size_t count);

/* The factor of a two-sided 95% interval in Student's distribution; `freedom` counts as 1 at
 * least. */
double stats_t95(double freedom);

/* Half the width of the 95% confidence interval for the mean of a series, in which neighbours may
 * be correlated. `known_stdev` is as below; without it, one value gives NAN. */
double stats_margin(const double *values, size_t count, double known_stdev);

/* How many independent values would give as good a mean, by the correlation of neighbours. */
double stats_independent_count(const double *values, size_t count);

/* The standard deviation of a series, drawn towards that of similar series for as long as this one
 * is short. `known_stdev` is 0 if there are none. */
double stats_blended_stdev(const double *values, size_t count, double known_stdev);

#endif
