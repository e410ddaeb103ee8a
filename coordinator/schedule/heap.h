/* A priority queue from which any entry can be removed. It borrows the entries. */
#ifndef BATCHSWEEP_SCHEDULE_HEAP_H
#define BATCHSWEEP_SCHEDULE_HEAP_H

#include <stddef.h>

/* The highest score comes first, and of equal ones the lowest order. */
struct heap_entry {
    double score;
    size_t order;
    struct heap *heap; /* NULL while it is in none */
    size_t place;
};

/* The keys are repeated here, since following each entry's pointer would miss the cache. */
struct heap_slot {
    double score;
    size_t order;
    struct heap_entry *entry;
};

/* Start from {0}, and free(heap.at) at the end. */
struct heap {
    struct heap_slot *at;
    size_t count, capacity;
};

/* NULL if it is empty. */
static inline struct heap_entry *heap_first(const struct heap *heap) {
    return heap->count ? heap->at[0].entry : NULL;
}

/* Moves the entry here if it is in another heap. */
void heap_put(struct heap *heap, struct heap_entry *entry, double score);
void heap_remove(struct heap_entry *entry);

#endif
