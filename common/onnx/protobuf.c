#include "common/onnx/protobuf.h"

enum wire_type {
    WIRE_VARINT = 0,
    WIRE_FIXED64 = 1,
    WIRE_DELIMITED = 2,
    WIRE_FIXED32 = 5,
};

static bool mark_broken(struct protobuf *message) {
    *message->broken = true;
    return false;
}

static bool skip(struct protobuf *message, uint64_t length) {
    if (length > message->left)
        return mark_broken(message);
    message->at += length;
    message->left -= length;
    return true;
}

bool protobuf_varint(struct protobuf *message, uint64_t *value) {
    *value = 0;
    if (!message->left || *message->broken)
        return false;
    for (unsigned shift = 0; shift < 64 && message->left; shift += 7) {
        unsigned char byte = *message->at;
        skip(message, 1);
        *value |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80)
            return true;
    }
    return mark_broken(message);
}

bool protobuf_next(struct protobuf *message, struct protobuf_field *field) {
    uint64_t key, length;
    if (!protobuf_varint(message, &key))
        return false;
    *field = (struct protobuf_field){.number = key >> 3, .bytes.broken = message->broken};
    switch (key & 7) {
    case WIRE_VARINT:
        return protobuf_varint(message, &field->integer) || mark_broken(message);
    case WIRE_FIXED64:
        return skip(message, 8);
    case WIRE_FIXED32:
        return skip(message, 4);
    case WIRE_DELIMITED:
        if (!protobuf_varint(message, &length))
            return mark_broken(message);
        field->delimited = true;
        field->bytes.at = message->at;
        field->bytes.left = length;
        return skip(message, length);
    default:
        return mark_broken(message);
    }
}

bool protobuf_next_of(struct protobuf *message, uint64_t number, struct protobuf_field *field) {
    while (protobuf_next(message, field))
        if (field->number == number)
            return true;
    return false;
}

struct protobuf_field protobuf_find(struct protobuf message, uint64_t number) {
    struct protobuf_field found = {.bytes.broken = message.broken}, field;
    while (protobuf_next_of(&message, number, &field))
        found = field;
    return found;
}

bool protobuf_is(struct protobuf bytes, const char *string) {
    return bytes.left == strlen(string) && (!bytes.left || !memcmp(bytes.at, string, bytes.left));
}

char *protobuf_text(struct protobuf bytes) {
    struct text text = {0};
    text_add_bytes(&text, bytes.at, bytes.left);
    return text.data;
}

static void add_varint(struct text *message, uint64_t value) {
    do {
        unsigned char byte = (value & 0x7F) | (value > 0x7F ? 0x80 : 0);
        text_add_bytes(message, &byte, 1);
    } while (value >>= 7);
}

void protobuf_add_integer(struct text *message, uint64_t number, uint64_t value) {
    add_varint(message, number << 3 | WIRE_VARINT);
    add_varint(message, value);
}

void protobuf_add_bytes(struct text *message, uint64_t number, const void *bytes, size_t length) {
    add_varint(message, number << 3 | WIRE_DELIMITED);
    add_varint(message, length);
    text_add_bytes(message, bytes, length);
}
