#include "coordinator/input/text_rows.h"

#include "common/encoding/encoding.h"

#define BYTE_ORDER_MARK "\uFEFF"

bool text_rows_decode(struct text *text, struct error *error) {
    text_add(text, "");
    const char *bytes = text->data;
    size_t length = text->length;
    struct decoder decoder = {0};
    bool ok = decoder_convert(&decoder, &bytes, &length, true) && !memchr(bytes, '\0', length);
    size_t mark = strlen(BYTE_ORDER_MARK);
    mark = length >= mark && memcmp(bytes, BYTE_ORDER_MARK, mark) == 0 ? mark : 0;
    if (ok && bytes + mark != text->data) {
        struct text decoded = {0};
        text_add_bytes(&decoded, bytes + mark, length - mark);
        free(text->data);
        *text = decoded;
    }
    decoder_free(&decoder);
    return ok || error_set(error, "is not text; unpack it or save it as CSV, in UTF-8 or in "
                                  "UTF-16 with a byte order mark");
}

bool text_rows_are_json(const struct text *text) {
    char first = text->data[strspn(text->data, " \t\r\n")];
    return first == '{' || first == '[';
}

char text_rows_delimiter(const struct text *text) {
    for (const char *delimiter = "\t;|"; *delimiter; delimiter++) {
        size_t lines = 0, holding = 0;
        for (const char *line = text->data; *line; line += strspn(line, "\r\n")) {
            size_t length = strcspn(line, "\r\n");
            lines += length > 0;
            holding += memchr(line, *delimiter, length) != NULL;
            line += length;
        }
        if (holding && 2 * holding >= lines)
            return *delimiter;
    }
    return ',';
}

struct receiver {
    delimited_sink *sink;
    void *context;
};

static bool pass_on(void *context, const char *const *fields, size_t count, size_t line,
                    struct error *error) {
    const struct receiver *receiver = context;
    while (count && !*fields[count - 1])
        count--;
    return !count || receiver->sink(receiver->context, fields, count, line, error);
}

bool text_rows_split(const struct text *text, char delimiter, delimited_sink *sink, void *context,
                     struct error *error) {
    struct receiver receiver = {sink, context};
    struct delimited reader = {pass_on, &receiver, error, strchr(text->data, '\n') ? '\n' : '\r',
                               .line = 1};
    delimited_start(&reader, delimiter);
    bool ok = delimited_feed(&reader, text->data, text->length) && delimited_finish(&reader);
    delimited_free(&reader);
    return ok;
}
