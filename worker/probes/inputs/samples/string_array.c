#include "worker/probes/inputs/samples/string_array.h"

#include <stdlib.h>
#include <unicode/utf8.h>

#include "worker/probes/kit/size.h"

/* Moves the array to a new buffer, with room for `bytes` of text after the pointers. The caller
 * frees the old one, which it has read by then. Returns that room, or NULL. */
static char *make_room(struct array *array, size_t bytes, struct reply *reply) {
    size_t pointers = array_bytes(array);
    array->owned = NULL;
    return array_allocate(array, size_plus(pointers, bytes), reply)
               ? (char *)array->owned + pointers
               : NULL;
}

static uint32_t read_unit(const unsigned char *at, struct string_layout layout) {
    uint32_t unit = 0;
    for (int i = 0; layout.is_utf32 && i < 4; i++)
        unit = unit << 8 | at[layout.big_endian ? i : 3 - i];
    return layout.is_utf32 ? unit : *at;
}

/* Appends one string and its NUL at *end. UTF-8 is never longer than UTF-32. */
static bool decode(const unsigned char *from, struct string_layout layout, char **end,
                   struct reply *reply) {
    size_t length = 0;
    bool padding = false;
    for (size_t at = 0; at < layout.width; at += layout.is_utf32 ? 4 : 1) {
        uint32_t unit = read_unit(from + at, layout);
        if (unit && padding)
            return reply_failed(reply, "expected text, found a string with a NUL byte inside it");
        if (unit > 0x10FFFF || U_IS_SURROGATE(unit))
            return reply_failed(reply, "expected text, found U+%X, which is no character", unit);
        padding = !unit;
        if (unit && layout.is_utf32)
            U8_APPEND_UNSAFE(*end, length, unit);
        else if (unit)
            (*end)[length++] = (char)unit;
    }
    (*end)[length] = '\0';
    *end += length + 1;
    return true;
}

bool string_array_from_padded(struct array *array, struct string_layout layout,
                              struct reply *reply) {
    struct array old = *array;
    size_t count = array_count(array);
    char *end = make_room(array, size_times(count, layout.width + 1), reply);
    bool ok = end != NULL;
    for (size_t i = 0; ok && i < count; i++) {
        size_t index = layout.column_major ? array_column_major_index(array, i) : i;
        ((char **)array->owned)[i] = end;
        ok = decode((const unsigned char *)old.data + index * layout.width, layout, &end, reply);
    }
    free(old.owned);
    return ok;
}

bool string_array_from_pointers(struct array *array, struct reply *reply) {
    struct array old = *array;
    const char *const *strings = old.data;
    size_t count = array_count(array), bytes = count;
    for (size_t i = 0; i < count; i++)
        bytes += strings[i] ? strlen(strings[i]) : 0;
    char *end = make_room(array, bytes, reply);
    for (size_t i = 0; end && i < count; i++) {
        ((char **)array->owned)[i] = end;
        end = stpcpy(end, strings[i] ? strings[i] : "") + 1;
    }
    free(old.owned);
    return end != NULL;
}
