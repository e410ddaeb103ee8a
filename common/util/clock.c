#include "common/util/clock.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <time.h>

static double read_clock(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

double clock_now(void) {
    return read_clock(CLOCK_MONOTONIC);
}

double clock_wall(void) {
    return read_clock(CLOCK_REALTIME);
}

void clock_sleep(double seconds) {
    struct timespec span = {(time_t)seconds, (long)(fmod(seconds, 1) * 1e9)};
    nanosleep(&span, NULL);
}

double clock_parse_duration(const char *text) {
    double days = 0, seconds = 0;
    for (int parts = 0, dashes = 0; parts < 3 && isdigit((unsigned char)*text);) {
        char *end;
        double number = strtod(text, &end);
        text = end + 1;
        if (*end == '-' && parts == 0 && dashes++ == 0) {
            days = number;
            continue;
        }
        if (!isfinite(number) || (parts++ > 0 && number >= 60))
            break;
        seconds = 60 * seconds + number;
        if (*end == '\0' && (parts == 3 || !dashes))
            return 86400 * days + seconds;
        if (*end != ':')
            break;
    }
    return NAN;
}
