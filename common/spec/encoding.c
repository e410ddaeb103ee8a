#include "common/spec/encoding.h"

#include <errno.h>
#include <iconv.h>
#include <stdint.h>

#include "common/util/memory.h"

/* A spec starts with a byte order mark or an ASCII character, so its first bytes tell. */
static const char *wide_encoding(const unsigned char *bytes, size_t length) {
    if (length < 4)
        return NULL;
    bool little = (bytes[0] == 0xFF && bytes[1] == 0xFE) || (bytes[0] && !bytes[1]);
    if (little)
        return bytes[2] || bytes[3] ? "UTF-16LE" : "UTF-32LE";
    if (!bytes[0] && !bytes[1])
        return "UTF-32BE";
    return (bytes[0] == 0xFE && bytes[1] == 0xFF) || !bytes[0] ? "UTF-16BE" : NULL;
}

/* Returns how many bytes it could convert. */
static size_t convert(const char *from, const char *to, const void *bytes, size_t length,
                      struct text *text) {
    iconv_t converter = iconv_open(to, from);
    if ((intptr_t)converter == -1)
        return 0;
    char *in = (char *)bytes;
    size_t left = length;
    for (bool more = true; more;) {
        char block[4096], *out = block;
        size_t room = sizeof block;
        more = iconv(converter, &in, &left, &out, &room) == (size_t)-1 && errno == E2BIG;
        if (text)
            text_add_bytes(text, block, sizeof block - room);
    }
    iconv_close(converter);
    return length - left;
}

static void unify_line_ends(struct text *text) {
    size_t kept = 0;
    for (size_t i = 0; i < text->length; i++) {
        if (text->data[i] != '\r')
            text->data[kept++] = text->data[i];
        else if (text->data[i + 1] != '\n')
            text->data[kept++] = '\n';
    }
    text->data[text->length = kept] = '\0';
}

bool encoding_to_utf8(const void *bytes, size_t length, struct text *text, struct error *error) {
    const char *wide = wide_encoding(bytes, length);
    text_add_bytes(text, bytes, wide ? 0 : length);
    if ((wide && convert(wide, "UTF-8", bytes, length, text) < length) ||
        strlen(text->data) < text->length)
        return error_set(error, "is not a text file; a spec is JSON, in UTF-8 or UTF-16");
    unify_line_ends(text);
    return true;
}

size_t encoding_valid_length(const char *bytes, size_t length) {
    return convert("UTF-8", "WCHAR_T", bytes, length, NULL);
}
