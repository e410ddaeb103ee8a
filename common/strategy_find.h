/* Finds a strategy by its name. */
#ifndef BATCHSWEEP_COMMON_STRATEGY_FIND_H
#define BATCHSWEEP_COMMON_STRATEGY_FIND_H

#include <strings.h>

#include "common/strategy.h"

/* In any letter case; NULL if there is none. */
static inline const struct strategy_schema *strategy_find(strategy_list *list, const char *name) {
    size_t index = 0;
    while (list(index) && strcasecmp(list(index)->name, name) != 0)
        index++;
    return list(index);
}

#endif
