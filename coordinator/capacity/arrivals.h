/* Reads the times at which requests arrived: one on each line, or a column of a CSV. */
#ifndef BATCHSWEEP_CAPACITY_ARRIVALS_H
#define BATCHSWEEP_CAPACITY_ARRIVALS_H

#include "common/records/series.h"
#include "common/util/text.h"

enum {
    ARRIVALS_MAX_BYTES = 1 << 30,
    ARRIVALS_MAX_COUNT = 10 * 1000 * 1000
};

/* `file` holds the file's bytes, and is changed; `name` is for warnings. The timestamps are as
 * traffic_make takes them, and the caller frees `at`. Their unit is not known, and does not matter,
 * because a replay is scaled in time. */
bool arrivals_parse(const char *name, struct text *file, struct series *timestamps,
                    struct error *error);

#endif
