/* Reads a GPU's sensors through NVML, if that is installed. No setting is ever changed. */
#ifndef BATCHSWEEP_TELEMETRY_TELEMETRY_H
#define BATCHSWEEP_TELEMETRY_TELEMETRY_H

#include <sys/types.h>

#include "common/records/records.h"

struct telemetry;

/* NULL without NVML or the device. Every other call accepts NULL and then does nothing. */
struct telemetry *telemetry_open(const char *device_id);
void telemetry_close(struct telemetry *telemetry);

/* Starts the readings for a point. Descendants of `reaper` do not count as other processes. */
void telemetry_begin(struct telemetry *telemetry, pid_t reaper);

/* Call it often while the probe runs; it reads the sensors at most every 50 ms. */
void telemetry_poll(struct telemetry *telemetry);

/* Fills in the point's memory_bytes, power_w, clocks, temperature_c, throttle and other_processes,
 * and its flags `throttled` and `disturbed`. It may wait for one more reading. */
void telemetry_end(struct telemetry *telemetry, struct point *point);

/* Adds a gang member's readings to the point, which may have none yet. Power is summed; for the
 * rest, the worst value is kept. */
void telemetry_merge(struct point *point, const struct point *member);

#endif
