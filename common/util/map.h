/* A hash map from strings to pointers. It owns copies of the keys, and never the values. */
#ifndef BATCHSWEEP_UTIL_MAP_H
#define BATCHSWEEP_UTIL_MAP_H

#include <stddef.h>

/* Start from {0}. */
struct map {
    struct map_slot *slots;
    size_t count, capacity;
};

/* NULL if the key is absent. */
void *map_get(const struct map *map, const char *key);
void map_put(struct map *map, const char *key, void *value);
void map_free(struct map *map);

#endif
