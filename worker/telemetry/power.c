#include "worker/telemetry/power.h"

#include <math.h>

/* The energy counter is updated about ten times a second. */
static const double COUNTER_MIN_SPAN_S = 1;
/* Recent GPUs report the last second's mean power, so earlier readings include idle time. */
static const double GAUGE_WINDOW_S = 1;
static const double GAUGE_MIN_SPAN_S = 0.5;

void power_add_energy(struct power *power, double seconds, double joules) {
    if (power->counter_values > 0 && joules == power->last_j)
        return;
    /* The first value appeared at an unknown time, so the span starts at the second. */
    if (++power->counter_values <= 2) {
        power->first_s = seconds;
        power->first_j = joules;
    }
    power->last_s = seconds;
    power->last_j = joules;
}

void power_add_watts(struct power *power, double seconds, double watts) {
    if (seconds < GAUGE_WINDOW_S)
        return;
    power->gauge_readings++;
    power->gauge_sum_w += watts;
    power->gauge_last_s = seconds;
}

double power_mean_w(const struct power *power) {
    double span_s = power->last_s - power->first_s;
    if (span_s >= COUNTER_MIN_SPAN_S && power->last_j > power->first_j)
        return (power->last_j - power->first_j) / span_s;
    if (power->gauge_last_s >= GAUGE_WINDOW_S + GAUGE_MIN_SPAN_S)
        return power->gauge_sum_w / (double)power->gauge_readings;
    return NAN;
}
