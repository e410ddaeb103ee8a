#include "common/util/map.h"

#include <stdint.h>
#include <xxhash.h>

#include "common/util/memory.h"
#include "common/util/text.h"

struct map_slot {
    uint64_t hash;
    char *key;
    void *value;
};

static struct map_slot *find(const struct map *map, const char *key, uint64_t hash) {
    for (size_t i = hash;; i++) {
        struct map_slot *slot = &map->slots[i & (map->capacity - 1)];
        if (!slot->key || (slot->hash == hash && text_equal(slot->key, key)))
            return slot;
    }
}

static void grow(struct map *map) {
    struct map old = *map;
    map->capacity = old.capacity ? 2 * old.capacity : 16;
    map->slots = memory_new(map->capacity, sizeof *map->slots);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].key)
            *find(map, old.slots[i].key, old.slots[i].hash) = old.slots[i];
    free(old.slots);
}

void *map_get(const struct map *map, const char *key) {
    return map->count ? find(map, key, XXH3_64bits(key, strlen(key)))->value : NULL;
}

void map_put(struct map *map, const char *key, void *value) {
    if (2 * map->count >= map->capacity)
        grow(map);
    uint64_t hash = XXH3_64bits(key, strlen(key));
    struct map_slot *slot = find(map, key, hash);
    if (!slot->key) {
        *slot = (struct map_slot){.hash = hash, .key = text_copy(key)};
        map->count++;
    }
    slot->value = value;
}

void map_free(struct map *map) {
    for (size_t i = 0; i < map->capacity; i++)
        free(map->slots[i].key);
    free(map->slots);
    *map = (struct map){0};
}
