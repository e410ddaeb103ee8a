#include "worker/probes/inputs/generator.h"

#include <string.h>

enum {
    LEVELS = 256 /* how many different reals a stream has */
};

struct generated {
    struct stream stream;
    enum element element;
    size_t item_elements;
};

struct stream generator_stream(const char *name) {
    uint64_t hash = UINT64_C(0xCBF29CE484222325);
    for (const unsigned char *byte = (const unsigned char *)name; *byte; byte++)
        hash = (hash ^ *byte) * UINT64_C(0x100000001B3);
    return (struct stream){hash, 1};
}

void generator_arrange(const struct batch_layout *tensor, size_t first, size_t count, void *out) {
    size_t inner = tensor->inner, size = tensor->element_size;
    for (size_t done = 0, length; done < count; done += length) {
        size_t row = (first + done) / inner, offset = (first + done) % inner;
        size_t position = row % tensor->batch;
        length = inner - offset < count - done ? inner - offset : count - done;
        char *place = (char *)out + done * size;
        /* Between the first and the last position the items repeat, and copying is faster. */
        bool repeats = !tensor->order && position > tensor->items && position < tensor->batch - 1;
        if (repeats && done / tensor->items >= inner)
            memcpy(place, place - tensor->items * inner * size, length * size);
        else
            tensor->fill(tensor->source,
                         item_order_at(tensor->order, position, tensor->batch, tensor->items),
                         row / tensor->batch * inner + offset, length, place);
    }
}

static inline void look_up(const char *levels, size_t size, struct stream stream, uint64_t first,
                           size_t count, char *out) {
    for (size_t i = 0; i < count; i++)
        memcpy(out + i * size, levels + (generator_bits(stream, first + i) >> 56) * size, size);
}

void generator_fill(struct stream stream, enum element element, uint64_t first, size_t count,
                    void *out) {
    if (count <= LEVELS) {
        for (size_t i = 0; i < count; i++)
            element_set(element, out, i, generator_real(stream, first + i));
        return;
    }
    /* Converting is slow, so it is done once a level. A constant size lets memcpy be inlined. */
    char levels[LEVELS * sizeof(double)];
    for (int level = 0; level < LEVELS; level++)
        element_set(element, levels, level, (level - 128) * (stream.scale / 128));
    size_t size = element_size(element);
    if (size == 2)
        look_up(levels, 2, stream, first, count, out);
    else if (size == 4)
        look_up(levels, 4, stream, first, count, out);
    else
        look_up(levels, size, stream, first, count, out);
}

static void fill_generated(const void *source, size_t item, size_t first, size_t count, void *out) {
    const struct generated *from = source;
    generator_fill(from->stream, from->element, item * from->item_elements + first, count, out);
}

void generator_fill_batch(struct stream stream, enum element element, size_t batch,
                          size_t item_elements, size_t first, size_t count, void *out) {
    struct generated source = {stream, element, item_elements};
    struct batch_layout tensor = {batch,           item_elements, element_size(element),
                                  GENERATOR_ITEMS, NULL,          fill_generated,
                                  &source};
    generator_arrange(&tensor, first, count, out);
}
