/* A GPU's sensors, read through NVML where the driver brings it. No setting is ever changed. */
#ifndef BATCHSWEEP_TELEMETRY_TELEMETRY_H
#define BATCHSWEEP_TELEMETRY_TELEMETRY_H

#include <sys/types.h>

#include "common/records/records.h"

struct telemetry;

/* NULL without NVML or the device. Every other call accepts NULL and then does nothing. */
struct telemetry *telemetry_open(const char *device_id);
void telemetry_close(struct telemetry *telemetry);

/* Starts to watch a point's samples. Descendants of `keeper` are our own processes. */
void telemetry_begin(struct telemetry *telemetry, pid_t reaper);

/* Call it often while the probe runs; it reads the sensors no more often than is useful. */
void telemetry_poll(struct telemetry *telemetry);

/* Fills in the point's memory_bytes, power_w, clocks, temperature_c, throttle and other_processes,
 * and its flags `throttled` and `disturbed`. */
void telemetry_end(struct telemetry *telemetry, struct point *point);

/* Folds a gang member's readings into the point, which may have none yet: power adds up, and of the
 * rest the worst stands. */
void telemetry_merge(struct point *point, const struct point *member);

#endif
