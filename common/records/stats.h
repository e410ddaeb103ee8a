/* Statistics of series of numbers. Series are borrowed, and hold at least one value. */
#ifndef BATCHSWEEP_RECORDS_STATS_H
#define BATCHSWEEP_RECORDS_STATS_H

#include <stddef.h>

enum {
    STATS_KNOWN_WEIGHT = 10 /* the deviation of similar series weighs as much as this many values */
};

double stats_mean(const double *values, size_t count);

/* The sample standard deviation, over count - 1; 0 for one value. */
double stats_stdev(const double *values, size_t count);

/* The quantile at a fraction from 0 to 1, interpolated as NumPy does. Reorders the values. */
double stats_quantile(double *values, size_t count, double fraction);

/* The median, or the lower middle value, since noise only slows samples. Reorders the values. */
double stats_lower_median(double *values, size_t count);

/* Student's t for a two-sided 95% interval. Degrees of freedom below 1 count as 1. */
double stats_t95(double freedom);

/* The same for any two-sided chance below 0.3. It is far slower. */
double stats_t(double chance, double freedom);

/* The chance of at most that many successes. */
double stats_binomial_cdf(double successes, double trials, double rate);

/* Half the width of the 95% confidence interval for the mean, allowing for autocorrelation.
 * `known_stdev` is as below; without it, one value gives NAN. */
double stats_margin(const double *values, size_t count, double known_stdev);

/* The effective sample size: how many independent values would give as precise a mean. */
double stats_independent_count(const double *values, size_t count);

/* The standard deviation, shrunk towards `known_stdev`, that of similar series, while this series
 * is short. `known_stdev` is 0 if there are none. */
double stats_blended_stdev(const double *values, size_t count, double known_stdev);

#endif
