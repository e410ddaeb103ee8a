#include "coordinator/input/delimited.h"

enum {
    MAX_FIELD = 16 << 20,
    MAX_RECORD = 64 << 20,
    MAX_FIELDS = 50000,
    BUFFER_STEP = 1 << 16,
    STRICT = CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL
};

static void *resize_within_limit(void *buffer, size_t size) {
    return size > MAX_FIELD + BUFFER_STEP ? NULL : memory_resize(buffer, size, 1);
}

void delimited_start(struct delimited *reader, char delimiter) {
    reader->record_line = reader->line;
    csv_init(&reader->parser, STRICT);
    csv_set_delim(&reader->parser, (unsigned char)delimiter);
    csv_set_blk_size(&reader->parser, BUFFER_STEP);
    csv_set_realloc_func(&reader->parser, resize_within_limit);
}

static bool failed(const struct delimited *reader) {
    return reader->error->status != STATUS_DONE;
}

static bool refuse(const struct delimited *reader, const char *reason) {
    return error_set(reader->error, "line %zu: %s", reader->record_line, reason);
}

static bool refuse_size(const struct delimited *reader, const char *what, int limit) {
    return error_set(
        reader->error,
        "line %zu: a %s is larger than the limit of %d MiB; is a closing quote missing?",
        reader->record_line, what, limit >> 20);
}

/* libcsv does not trim inside quotes, nor no-break spaces. */
static void trim(const char **bytes, size_t *length) {
    static const char *const spaces[] = {" ", "\t", "\u00A0"};
    for (size_t i = 0; i < COUNT_OF(spaces);) {
        size_t size = strlen(spaces[i]);
        bool starts = *length >= size && memcmp(*bytes, spaces[i], size) == 0;
        bool ends = *length >= size && memcmp(*bytes + *length - size, spaces[i], size) == 0;
        *bytes += starts ? size : 0;
        *length -= starts || ends ? size : 0;
        i = starts || ends ? 0 : i + 1;
    }
}

static bool is_visible_ascii(char byte) {
    return byte > ' ' && byte <= '~';
}

static bool check_limits(struct delimited *reader, size_t length) {
    if (length > MAX_FIELD)
        return refuse_size(reader, "field", MAX_FIELD);
    if (reader->record.length + length > MAX_RECORD)
        return refuse_size(reader, "row", MAX_RECORD);
    reader->too_wide |= reader->field_count >= MAX_FIELDS;
    return !reader->too_wide ||
           error_set(reader->error, "line %zu: more than the limit of %d fields (columns)",
                     reader->record_line, MAX_FIELDS);
}

static void take_field(void *field, size_t length, void *context) {
    struct delimited *reader = context;
    const char *bytes = field;
    if (!check_limits(reader, length))
        return;
    if (length && !(is_visible_ascii(bytes[0]) && is_visible_ascii(bytes[length - 1])))
        trim(&bytes, &length);
    text_add_bytes(&reader->record, bytes, length);
    reader->record.length++; /* keeps the NUL */
    reader->field_count++;
}

static void take_record(int terminator, void *context) {
    struct delimited *reader = context;
    for (size_t at = 0; at < reader->record.length; at += strlen(reader->record.data + at) + 1)
        vec_push(&reader->fields, reader->record.data + at);
    if (reader->fields.count && !failed(reader) &&
        !reader->sink(reader->context, reader->fields.at, reader->fields.count, reader->record_line,
                      reader->error))
        error_prefix(reader->error, "line %zu", reader->record_line);
    reader->fields.count = reader->field_count = reader->record.length = 0;
    reader->record_line = reader->line + (terminator == reader->line_end);
}

/* Strict mode catches an unclosed quote, which would swallow the rows after it. It also stops at a
 * harmless quote in an unquoted field, as in 5" disk, so that byte is parsed leniently. */
static bool parse(struct delimited *reader, const char *bytes, size_t length) {
    struct csv_parser *parser = &reader->parser;
    if (memchr(bytes, '\0', length))
        return refuse(reader, "holds a NUL byte; the file is damaged, or is not text");
    size_t done = 0;
    while ((done += csv_parse(parser, bytes + done, length - done, take_field, take_record,
                              reader)) < length) {
        if (csv_error(parser) != CSV_EPARSE)
            return refuse_size(reader, "field", MAX_FIELD);
        if (parser->quoted)
            return refuse(reader, "text follows a quoted field's closing quote; a quote is "
                                  "missing, or one within the field is not doubled");
        csv_set_opts(parser, STRICT & ~CSV_STRICT);
        done += csv_parse(parser, bytes + done, 1, take_field, take_record, reader);
        csv_set_opts(parser, STRICT);
    }
    return !failed(reader);
}

bool delimited_feed(struct delimited *reader, const char *bytes, size_t length) {
    for (const char *end = bytes + length; bytes < end;) {
        const char *line_end = memchr(bytes, reader->line_end, (size_t)(end - bytes));
        const char *next = line_end ? line_end + 1 : end;
        if (!parse(reader, bytes, (size_t)(next - bytes)))
            return false;
        reader->line += line_end != NULL;
        bytes = next;
    }
    return true;
}

bool delimited_finish(struct delimited *reader) {
    if (csv_fini(&reader->parser, take_field, take_record, reader) != 0)
        return refuse(reader, "a quote is never closed; is the file cut short?");
    return !failed(reader);
}

void delimited_free(struct delimited *reader) {
    csv_free(&reader->parser);
    free(reader->record.data);
    free(reader->fields.at);
}
