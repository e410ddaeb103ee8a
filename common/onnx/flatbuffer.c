#include "common/onnx/flatbuffer.h"

enum {
    OFFSET_SIZE = 4,
    SLOT_SIZE = 2,   /* of an entry in a vtable, which says where a table has each field */
    VTABLE_HEAD = 4, /* its own size and the table's come before the entries */
};

static bool holds(struct flatbuffer *file, size_t position, size_t size) {
    file->broken |= position > file->length || size > file->length - position;
    return !file->broken;
}

uint64_t flatbuffer_number(struct flatbuffer *file, size_t position, size_t size) {
    uint64_t number = 0;
    for (size_t i = holds(file, position, size) ? size : 0; i-- > 0;)
        number = number << 8 | file->bytes[position + i];
    return number;
}

static size_t follow(struct flatbuffer *file, size_t position) {
    return position + flatbuffer_number(file, position, OFFSET_SIZE);
}

size_t flatbuffer_root(struct flatbuffer *file) {
    return follow(file, 0);
}

static size_t find_field(struct flatbuffer *file, size_t table, size_t field) {
    if (!table)
        return 0;
    size_t vtable = table - (size_t)(int32_t)flatbuffer_number(file, table, OFFSET_SIZE);
    size_t slot = VTABLE_HEAD + field * SLOT_SIZE;
    if (slot >= flatbuffer_number(file, vtable, SLOT_SIZE))
        return 0;
    size_t offset = flatbuffer_number(file, vtable + slot, SLOT_SIZE);
    return offset ? table + offset : 0;
}

uint64_t flatbuffer_scalar(struct flatbuffer *file, size_t table, size_t field, size_t size) {
    size_t position = find_field(file, table, field);
    return position ? flatbuffer_number(file, position, size) : 0;
}

size_t flatbuffer_child(struct flatbuffer *file, size_t table, size_t field) {
    size_t position = find_field(file, table, field);
    return position ? follow(file, position) : 0;
}

struct flatbuffer_vector flatbuffer_vector(struct flatbuffer *file, size_t vector, size_t size) {
    size_t count = vector ? flatbuffer_number(file, vector, OFFSET_SIZE) : 0;
    if (!count || !holds(file, vector + OFFSET_SIZE, count * size))
        return (struct flatbuffer_vector){0};
    return (struct flatbuffer_vector){vector + OFFSET_SIZE, count};
}

struct flatbuffer_vector flatbuffer_children(struct flatbuffer *file, size_t table, size_t field) {
    return flatbuffer_vector(file, flatbuffer_child(file, table, field), OFFSET_SIZE);
}

size_t flatbuffer_at(struct flatbuffer *file, struct flatbuffer_vector children, size_t index) {
    return follow(file, children.first + index * OFFSET_SIZE);
}
