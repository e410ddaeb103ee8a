/* An error in a spec, with its line. Each JSON value remembers the line on which it was written,
 * even when it is copied. A value that the program made has line 0. */
#ifndef BATCHSWEEP_SPEC_FAULT_H
#define BATCHSWEEP_SPEC_FAULT_H

#include "common/util/json.h"

struct fault {
    struct error *error; /* borrowed */
    int line;
};

/* The line lives in `valueint`, which cJSON has deprecated but still copies. */
static inline int fault_line_of(const cJSON *item) {
    return item ? item->valueint : 0;
}

static inline void fault_mark_line(cJSON *item, int line) {
    item->valueint = line;
}

/* Both yield false, as error_set does. */
#define fault_on_line(fault, number, ...)                                                          \
    ((fault)->line = (number), error_set((fault)->error, __VA_ARGS__))
#define fault_at(fault, item, ...) fault_on_line(fault, fault_line_of(item), __VA_ARGS__)

#endif
