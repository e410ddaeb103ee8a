#include "worker/probes/kit/generator.h"

#include <string.h>

enum {
    LEVELS = 256
};

/* Every real that a stream can give, converted once, in the order of the bits' top byte. */
struct levels {
    size_t size;
    unsigned char bytes[LEVELS * sizeof(double)];
};

struct stream generator_stream(const char *name) {
    uint64_t hash = UINT64_C(0xCBF29CE484222325);
    for (const unsigned char *byte = (const unsigned char *)name; *byte; byte++)
        hash = (hash ^ *byte) * UINT64_C(0x100000001B3);
    return (struct stream){hash, 1};
}

size_t generator_item(size_t position, size_t batch, size_t items) {
    if (position == 0)
        return 0;
    return (position == batch - 1 ? 1 : position + 1) % items;
}

static void levels_make(struct levels *levels, struct stream stream, enum element element) {
    levels->size = element_size(element);
    for (int level = 0; level < LEVELS; level++)
        element_set(element, levels->bytes, level, (level - 128) * (stream.scale / 128));
}

static inline void fill_sized(const struct levels *levels, size_t size, struct stream stream,
                              uint64_t first, size_t count, char *out) {
    for (size_t i = 0; i < count; i++)
        memcpy(out + i * size, levels->bytes + (generator_bits(stream, first + i) >> 56) * size,
               size);
}

/* A constant size turns the copy into one move. */
static void fill(const struct levels *levels, struct stream stream, uint64_t first, size_t count,
                 char *out) {
    if (levels->size == 2)
        fill_sized(levels, 2, stream, first, count, out);
    else if (levels->size == 4)
        fill_sized(levels, 4, stream, first, count, out);
    else
        fill_sized(levels, levels->size, stream, first, count, out);
}

void generator_fill(struct stream stream, enum element element, uint64_t first, size_t count,
                    void *out) {
    struct levels levels;
    levels_make(&levels, stream, element);
    fill(&levels, stream, first, count, out);
}

void generator_fill_batch(struct stream stream, enum element element, size_t batch,
                          size_t item_elements, size_t first, size_t count, void *out) {
    struct levels levels;
    levels_make(&levels, stream, element);
    for (size_t done = 0, length; done < count; done += length) {
        size_t position = (first + done) / item_elements, offset = (first + done) % item_elements;
        length = item_elements - offset < count - done ? item_elements - offset : count - done;
        char *place = (char *)out + done * levels.size;
        /* Between the first and the last position the items repeat, and copying is faster. */
        bool repeats = position > GENERATOR_ITEMS && position < batch - 1;
        if (repeats && done / GENERATOR_ITEMS >= item_elements) {
            memcpy(place, place - GENERATOR_ITEMS * item_elements * levels.size,
                   length * levels.size);
        } else {
            size_t item = generator_item(position, batch, GENERATOR_ITEMS);
            fill(&levels, stream, item * item_elements + offset, length, place);
        }
    }
}
