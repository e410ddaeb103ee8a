#include "coordinator/schedule/heap.h"

#include <stdbool.h>

#include "common/memory.h"

static bool precedes(const struct heap_entry *a, const struct heap_entry *b) {
    return a->score != b->score ? a->score > b->score : a->order < b->order;
}

static void set(struct heap *heap, size_t place, struct heap_entry *entry) {
    heap->at[place] = entry;
    entry->place = place;
}

static void settle(struct heap *heap, size_t place, struct heap_entry *entry) {
    for (; place > 0 && precedes(entry, heap->at[(place - 1) / 2]); place = (place - 1) / 2)
        set(heap, place, heap->at[(place - 1) / 2]);
    for (size_t child; (child = 2 * place + 1) < heap->count; place = child) {
        child += child + 1 < heap->count && precedes(heap->at[child + 1], heap->at[child]);
        if (!precedes(heap->at[child], entry))
            break;
        set(heap, place, heap->at[child]);
    }
    set(heap, place, entry);
}

void heap_put(struct heap *heap, struct heap_entry *entry, double score) {
    if (entry->heap != heap) {
        heap_remove(entry);
        entry->heap = heap;
        entry->place = heap->count;
        vec_push(heap, entry);
    }
    entry->score = score;
    settle(heap, entry->place, entry);
}

void heap_remove(struct heap_entry *entry) {
    struct heap *heap = entry->heap;
    if (!heap)
        return;
    entry->heap = NULL;
    struct heap_entry *last = heap->at[--heap->count];
    if (last != entry)
        settle(heap, entry->place, last);
}
