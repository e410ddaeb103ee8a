/* Walks a Protocol Buffers message in place, so that everything points into the caller's bytes, and
 * writes one. */
#ifndef BATCHSWEEP_ONNX_PROTOBUF_H
#define BATCHSWEEP_ONNX_PROTOBUF_H

#include <stdint.h>

#include "common/util/text.h"

/* The unread rest of a message. Malformed bytes end the walk and set *broken. Nested messages share
 * that flag, so one test after the walk covers them all. */
struct protobuf {
    const unsigned char *at;
    size_t left;
    bool *broken;
};

struct protobuf_field {
    uint64_t number;
    bool delimited;
    uint64_t integer;      /* 0 unless it is a varint */
    struct protobuf bytes; /* empty unless it is delimited */
};

/* Each is false at the end. protobuf_next_of skips the fields that have another number. */
bool protobuf_next(struct protobuf *message, struct protobuf_field *field);
bool protobuf_next_of(struct protobuf *message, uint64_t number, struct protobuf_field *field);
bool protobuf_varint(struct protobuf *message, uint64_t *value);

/* The last field of that number; an empty one numbered 0 if there is none. */
struct protobuf_field protobuf_find(struct protobuf message, uint64_t number);

bool protobuf_is(struct protobuf bytes, const char *string);

/* A copy, which the caller frees. */
char *protobuf_text(struct protobuf bytes);

/* Each appends a field to a message. */
void protobuf_add_integer(struct text *message, uint64_t number, uint64_t value);
void protobuf_add_bytes(struct text *message, uint64_t number, const void *bytes, size_t length);

#endif
