/* A run's mean power, from readings of a slow sensor. It takes numbers and does no I/O. */
#ifndef BATCHSWEEP_TELEMETRY_POWER_H
#define BATCHSWEEP_TELEMETRY_POWER_H

#include <stddef.h>

/* Start from {0}. Times are seconds since the run began. */
struct power {
    size_t counter_values; /* distinct ones */
    double first_s, first_j, last_s, last_j;
    size_t gauge_readings;
    double gauge_sum_w, gauge_last_s;
};

/* A reading of the energy counter. */
void power_add_energy(struct power *power, double seconds, double joules);

/* A reading of the power gauge, for GPUs without the counter. */
void power_add_watts(struct power *power, double seconds, double watts);

/* NAN if the run was too short for the sensor. */
double power_mean_w(const struct power *power);

#endif
