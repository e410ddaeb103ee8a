#include "coordinator/schedule/heap.h"

#include <stdbool.h>

#include "common/util/memory.h"

/* A shallow tree misses the cache less often. */
enum {
    CHILDREN = 4
};

static bool precedes(struct heap_slot a, struct heap_slot b) {
    return a.score != b.score ? a.score > b.score : a.order < b.order;
}

static void set(struct heap *heap, size_t place, struct heap_slot slot) {
    heap->at[place] = slot;
    slot.entry->place = place;
}

static void sift(struct heap *heap, size_t place, struct heap_slot slot) {
    for (size_t parent; place > 0 && precedes(slot, heap->at[parent = (place - 1) / CHILDREN]);
         place = parent)
        set(heap, place, heap->at[parent]);
    for (size_t first, best; (first = CHILDREN * place + 1) < heap->count; place = best) {
        best = first;
        for (size_t child = first + 1; child < first + CHILDREN && child < heap->count; child++)
            best = precedes(heap->at[child], heap->at[best]) ? child : best;
        if (!precedes(heap->at[best], slot))
            break;
        set(heap, place, heap->at[best]);
    }
    set(heap, place, slot);
}

void heap_put(struct heap *heap, struct heap_entry *entry, double score) {
    struct heap_slot slot = {score, entry->order, entry};
    if (entry->heap != heap) {
        heap_remove(entry);
        entry->heap = heap;
        entry->place = heap->count;
        vec_push(heap, slot);
    }
    entry->score = score;
    sift(heap, entry->place, slot);
}

void heap_remove(struct heap_entry *entry) {
    struct heap *heap = entry->heap;
    if (!heap)
        return;
    entry->heap = NULL;
    struct heap_slot last = heap->at[--heap->count];
    if (last.entry != entry)
        sift(heap, entry->place, last);
}
