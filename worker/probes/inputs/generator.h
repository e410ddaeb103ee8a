/* The seeded values that all backends of a model share. A stream is
 * a named sequence of random values. docs/probes.md defines it all. Callers own the arrays. */
#ifndef BATCHSWEEP_INPUTS_GENERATOR_H
#define BATCHSWEEP_INPUTS_GENERATOR_H

#include <stdint.h>

#include "worker/probes/kit/element.h"
#include "worker/probes/kit/item_order.h"

struct stream {
    uint64_t seed;
    double scale; /* of its reals; 1 unless the caller changes it */
};

struct stream generator_stream(const char *name);

static inline uint64_t generator_bits(struct stream stream, uint64_t index) {
    uint64_t z = stream.seed + (index + 1) * UINT64_C(0x9E3779B97F4A7C15);
    z = (z ^ (z >> 30)) * UINT64_C(0xBF58476D1CE4E5B9);
    z = (z ^ (z >> 27)) * UINT64_C(0x94D049BB133111EB);
    return z ^ (z >> 31);
}

static inline double generator_real(struct stream stream, uint64_t index) {
    return ((int)(generator_bits(stream, index) >> 56) - 128) * (stream.scale / 128);
}

static inline uint64_t generator_integer(struct stream stream, uint64_t index, uint64_t range) {
    return (generator_bits(stream, index) >> 32) % range;
}

/* A row-major tensor [outer, batch, inner], whose items are each [outer, inner]. */
struct batch_layout {
    size_t batch, inner, element_size;
    size_t items;                   /* different ones */
    const struct item_order *order; /* NULL for that of a timed batch */
    /* Writes `count` of an item's elements, from `first` on. */
    void (*fill)(const void *source, size_t item, size_t first, size_t count, void *out);
    const void *source;
};

/* Writes `count` of the tensor's elements, from `first` on, with the items in their order. */
void generator_arrange(const struct batch_layout *tensor, size_t first, size_t count, void *out);

/* Writes the stream's reals from index `first` on. */
void generator_fill(struct stream stream, enum element element, uint64_t first, size_t count,
                    void *out);

/* Writes `count` elements, from `first` on, of a row-major [batch, item_elements] tensor of
 * generated items. Any range will do, so a device's tensor can be built in chunks. */
void generator_fill_batch(struct stream stream, enum element element, size_t batch,
                          size_t item_elements, size_t first, size_t count, void *out);

#endif
