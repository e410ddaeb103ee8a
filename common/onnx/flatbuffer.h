/* Reads a FlatBuffers file in place. An object, be it a table, a vector or a string, is known by
 * its position in the file. Position 0 is an absent one, which reads as empty. */
#ifndef BATCHSWEEP_ONNX_FLATBUFFER_H
#define BATCHSWEEP_ONNX_FLATBUFFER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A read beyond the end sets `broken`, after which everything reads as empty. So one test after the
 * walk covers it all. */
struct flatbuffer {
    const unsigned char *bytes;
    size_t length;
    bool broken;
};

struct flatbuffer_vector {
    size_t first; /* the position of its elements */
    size_t count;
};

/* The little-endian number of `size` bytes at a position. */
uint64_t flatbuffer_number(struct flatbuffer *file, size_t position, size_t size);

size_t flatbuffer_root(struct flatbuffer *file);

/* A table's fields are numbered from 0, in the schema's order. */
uint64_t flatbuffer_scalar(struct flatbuffer *file, size_t table, size_t field, size_t size);
size_t flatbuffer_child(struct flatbuffer *file, size_t table, size_t field);

/* A vector of elements of `size` bytes, all of which are in the file. A string is one of bytes. */
struct flatbuffer_vector flatbuffer_vector(struct flatbuffer *file, size_t vector, size_t size);

/* A field that is a vector of tables or strings, and one of them. */
struct flatbuffer_vector flatbuffer_children(struct flatbuffer *file, size_t table, size_t field);
size_t flatbuffer_at(struct flatbuffer *file, struct flatbuffer_vector children, size_t index);

#endif
