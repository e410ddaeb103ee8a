/* A whole file, mapped for reading, so that only the parts that are used cost memory. */
#ifndef BATCHSWEEP_UTIL_MAPPING_H
#define BATCHSWEEP_UTIL_MAPPING_H

#include <stddef.h>

#include "common/util/error.h"

struct mapping {
    void *bytes;
    size_t length;
};

/* The error does not name the path. mapping_close is safe after a failure. */
bool mapping_open(const char *path, struct mapping *mapping, struct error *error);
void mapping_close(struct mapping *mapping);

#endif
