#include "common/records/stats.h"

#include <math.h>

#include "common/util/memory.h"

/* Lag-1 autocorrelation: its cap, a prior for short series, and that prior's weight in values. */
#define MAX_CORRELATION 0.98
#define PRIOR_CORRELATION 0.8
#define PRIOR_WEIGHT 14

double stats_mean(const double *values, size_t count) {
    /* Summing differences makes the mean of equal values exact, whatever their number. */
    double sum = 0;
    for (size_t i = 1; i < count; i++)
        sum += values[i] - values[0];
    return values[0] + sum / count;
}

static double lagged_products(const double *values, size_t count, double mean, size_t lag) {
    double sum = 0;
    for (size_t i = lag; i < count; i++)
        sum += (values[i] - mean) * (values[i - lag] - mean);
    return sum;
}

double stats_stdev(const double *values, size_t count) {
    if (count < 2)
        return 0;
    return sqrt(lagged_products(values, count, stats_mean(values, count), 0) / (count - 1));
}

static void swap(double *a, double *b) {
    double held = *a;
    *a = *b;
    *b = held;
}

/* Puts the value of this rank in its sorted place, with none smaller after it. */
static void select_rank(double *values, size_t count, size_t rank) {
    size_t first = 0, end = count;
    while (end - first > 1) {
        /* A pivot at the golden section is unlikely to line up with a pattern in the timings. */
        double pivot = values[first + (size_t)(0.618 * (end - first))];
        size_t below = first, above = end;
        for (size_t i = first; i < above;) {
            if (values[i] < pivot)
                swap(&values[i++], &values[below++]);
            else if (values[i] > pivot)
                swap(&values[i], &values[--above]);
            else
                i++;
        }
        if (rank < below)
            end = below;
        else if (rank >= above)
            first = above;
        else
            return;
    }
}

double stats_quantile(double *values, size_t count, double fraction) {
    double place = fraction * (count - 1);
    size_t rank = (size_t)place;
    select_rank(values, count, rank);
    if (rank + 1 >= count)
        return values[rank];
    double next = values[rank + 1];
    for (size_t i = rank + 2; i < count; i++)
        next = fmin(next, values[i]);
    return values[rank] + (place - rank) * (next - values[rank]);
}

double stats_lower_median(double *values, size_t count) {
    select_rank(values, count, (count - 1) / 2);
    return values[(count - 1) / 2];
}

double stats_t95(double freedom) {
    static const double exact[] = {12.706, 4.303, 3.182, 2.776, 2.571};
    if (!(freedom > 1))
        return exact[0];
    const size_t listed = COUNT_OF(exact);
    if (freedom < listed) {
        size_t whole = (size_t)freedom;
        return exact[whole - 1] * pow(exact[whole] / exact[whole - 1], freedom - whole);
    }
    /* Fisher's expansion around the normal distribution's factor. */
    return 1.95996 + (2.37227 + (2.8225 + 2.5558 / freedom) / freedom) / freedom;
}

/* The chance of a larger |t|: the incomplete beta function, by Lentz's continued fraction. */
static double t_tail(double t, double freedom) {
    double x = freedom / (freedom + t * t), a = freedom / 2, b = 0.5;
    double c = 1, d = 1 / (1 - (a + b) * x / (a + 1)), fraction = d;
    for (int step = 2; step < 400 && fabs(c * d - 1) > 1e-12; step++) {
        double m = floor(step / 2.0);
        double term = step % 2 ? -(a + m) * (a + b + m) : m * (b - m);
        term *= x / ((a + step - 1) * (a + step));
        d = 1 / (1 + term * d);
        c = 1 + term / c;
        fraction *= c * d;
    }
    return exp(lgamma(a + b) - lgamma(a) - lgamma(b) + a * log(x) + b * log1p(-x)) * fraction / a;
}

double stats_t(double chance, double freedom) {
    double low = 1, high = 1e12;
    while (high > low * (1 + 1e-6)) {
        double middle = sqrt(low * high);
        *(t_tail(middle, fmin(fmax(freedom, 1), 1e4)) > chance ? &low : &high) = middle;
    }
    return high;
}

double stats_binomial_cdf(double successes, double trials, double rate) {
    double sum = 0, log_term = trials * log1p(-rate);
    for (int64_t k = 0; k <= successes; k++) {
        sum += exp(log_term);
        log_term += log((trials - k) / (k + 1) * rate / (1 - rate));
    }
    return sum;
}

static double freedom_of(size_t count, double known_stdev) {
    return count - 1.0 + (known_stdev > 0 ? STATS_KNOWN_WEIGHT : 0);
}

double stats_blended_stdev(const double *values, size_t count, double known_stdev) {
    double own = stats_stdev(values, count);
    if (!(known_stdev > 0))
        return own;
    return sqrt(((count - 1) * own * own + STATS_KNOWN_WEIGHT * known_stdev * known_stdev) /
                freedom_of(count, known_stdev));
}

/* The lag-1 autocorrelation, corrected for its bias in a short series. */
static double correlation_of(const double *values, size_t count) {
    double mean = stats_mean(values, count), squares = lagged_products(values, count, mean, 0);
    if (!(squares > 0))
        return 0;
    double seen = lagged_products(values, count, mean, 1) / squares;
    return fmin(fmax(seen + (1 + 4 * seen) / count, 0), MAX_CORRELATION);
}

/* The variance of a mean over that of one value, in a first-order autoregressive series. */
static double variance_share(double correlation, double count) {
    double rest = 1 - correlation;
    double ends = 2 * correlation * (1 - pow(correlation, count)) / (count * rest * rest);
    return ((1 + correlation) / rest - ends) / count;
}

double stats_independent_count(const double *values, size_t count) {
    return 1 / variance_share(correlation_of(values, count), count);
}

/* A short series hides its correlation, so the estimate is blended with the prior. It is then
 * raised by about its standard error, because an underestimate is the costlier mistake. */
static double cautious_correlation(const double *values, size_t count) {
    double blend = (count * correlation_of(values, count) + PRIOR_WEIGHT * PRIOR_CORRELATION) /
                   (count + PRIOR_WEIGHT);
    return blend + (1 - blend) / sqrt(count * (1 - blend) + 2);
}

double stats_margin(const double *values, size_t count, double known_stdev) {
    double freedom = freedom_of(count, known_stdev);
    if (freedom < 1)
        return NAN;
    double correlation = cautious_correlation(values, count);
    double share = variance_share(correlation, count);
    double stdev = stats_blended_stdev(values, count, known_stdev);
    /* Correlated values stay closer to their own mean than to the true one. */
    if (!(known_stdev > 0))
        stdev *= sqrt(freedom / count / (1 - share));
    return stats_t95(freedom * sqrt(1 - correlation)) * stdev * sqrt(share);
}
