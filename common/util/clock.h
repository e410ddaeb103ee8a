/* The two clocks, in seconds. */
#ifndef BATCHSWEEP_UTIL_CLOCK_H
#define BATCHSWEEP_UTIL_CLOCK_H

/* Monotonic: for durations. */
double clock_now(void);

/* Since the Unix epoch: for records. */
double clock_wall(void);

void clock_sleep(double seconds);

/* Reads SECONDS, MM:SS or [D-]H:MM:SS; NAN for anything else. */
double clock_parse_duration(const char *text);

#endif
