/* A priority queue whose entries can leave it from anywhere. It borrows them. */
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

/* Start from {0}, and free(heap.at) at the end. The first is at[0]. */
struct heap {
    struct heap_entry **at;
    size_t count, capacity;
};

/* Takes the entry from wherever it is. */
void heap_put(struct heap *heap, struct heap_entry *entry, double score);
void heap_remove(struct heap_entry *entry);

#endif
