#include "coordinator/aggregate/read/encoding.h"

#include <errno.h>
#include <stdint.h>

#include "common/util/memory.h"

/* In a pattern, ? is any byte but zero: without a mark, a file still starts with ASCII. */
static const struct encoding {
    const char *pattern;
    size_t length, mark_length;
    const char *name;
} encodings[] = {
    {"\xEF\xBB\xBF", 3, 3, NULL},       {"\xFF\xFE\0\0", 4, 4, "UTF-32LE"},
    {"\0\0\xFE\xFF", 4, 4, "UTF-32BE"}, {"\xFF\xFE", 2, 2, "UTF-16LE"},
    {"\xFE\xFF", 2, 2, "UTF-16BE"},     {"?\0?\0", 4, 0, "UTF-16LE"},
    {"\0?\0?", 4, 0, "UTF-16BE"},       {"", 0, 0, NULL},
};

static bool begins_as(const struct encoding *encoding, const char *bytes, size_t length) {
    for (size_t i = 0; i < encoding->length; i++)
        if (i >= length ||
            (encoding->pattern[i] == '?' ? !bytes[i] : bytes[i] != encoding->pattern[i]))
            return false;
    return true;
}

static bool open_converter(const char *from, iconv_t *converter) {
    *converter = iconv_open("UTF-8", from);
    return (intptr_t)*converter != -1;
}

/* Appends all that converts, and returns the number of bytes left; errno then says why. */
static size_t convert(iconv_t converter, const char *bytes, size_t length, struct text *out) {
    size_t room = 3 * length;
    out->data = memory_grow(out->data, &out->capacity, out->length + room + 1, 1);
    char *from = (char *)bytes, *to = out->data + out->length;
    iconv(converter, &from, &length, &to, &room);
    *to = '\0';
    out->length = (size_t)(to - out->data);
    return length;
}

bool decoder_convert(struct decoder *decoder, const char **bytes, size_t *length,
                     struct error *error) {
    if (!decoder->started) {
        const struct encoding *encoding = encodings;
        while (!begins_as(encoding, *bytes, *length))
            encoding++;
        *bytes += encoding->mark_length;
        *length -= encoding->mark_length;
        decoder->started = true;
        decoder->converts = encoding->name && open_converter(encoding->name, &decoder->converter);
        if (encoding->name && !decoder->converts)
            return error_set(error, "this system cannot read %s; save it as UTF-8", encoding->name);
    }
    if (!decoder->converts)
        return true;
    struct text *pending = &decoder->pending;
    text_add_bytes(pending, *bytes, *length);
    decoder->decoded.length = 0;
    size_t left = convert(decoder->converter, pending->data, pending->length, &decoder->decoded);
    if (left && (errno != EINVAL || !*length))
        return error_set(error, "its UTF-16 or UTF-32 is damaged or cut short; save it again");
    memmove(pending->data, pending->data + pending->length - left, left);
    pending->length = left;
    *bytes = decoder->decoded.data;
    *length = decoder->decoded.length;
    return true;
}

void decoder_free(struct decoder *decoder) {
    if (decoder->converts)
        iconv_close(decoder->converter);
    free(decoder->pending.data);
    free(decoder->decoded.data);
}

/* NULL if the text is not in that encoding. */
static char *convert_whole(const char *from, const char *text) {
    iconv_t converter;
    if (!open_converter(from, &converter))
        return NULL;
    struct text out = {0};
    size_t left = convert(converter, text, strlen(text), &out);
    iconv_close(converter);
    if (!left)
        return out.data;
    free(out.data);
    return NULL;
}

char *encoding_repair(const char *text) {
    const char *at = text;
    while (*at && !(*at & 0x80))
        at++;
    if (!*at)
        return NULL;
    char *same = convert_whole("UTF-8", at);
    if (same) {
        free(same);
        return NULL;
    }
    char *repaired = convert_whole("WINDOWS-1252", text);
    return repaired ? repaired : text_printable(text);
}
