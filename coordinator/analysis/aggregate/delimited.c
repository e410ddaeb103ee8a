#include "coordinator/analysis/aggregate/delimited.h"

enum {
    BUFFER_STEP = 1 << 16,
    STRICT = CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL
};

static void *resize_within_limit(void *buffer, size_t size) {
    return size > DELIMITED_MAX_FIELD + BUFFER_STEP ? NULL : memory_resize(buffer, size, 1);
}

void delimited_start(struct delimited *reader, char delimiter, char line_end, size_t line,
                     delimited_sink *sink, void *context, struct error *error) {
    *reader = (struct delimited){.sink = sink,
                                 .context = context,
                                 .error = error,
                                 .line_end = line_end,
                                 .line = line,
                                 .record_line = line};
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

/* The length of the space, tab or no-break space at the start of the bytes. */
static size_t space_at(const char *bytes, size_t length) {
    if (length >= 2 && bytes[0] == '\xC2' && bytes[1] == '\xA0')
        return 2;
    return length && (bytes[0] == ' ' || bytes[0] == '\t');
}

static void take_field(void *field, size_t length, void *context) {
    struct delimited *reader = context;
    if (length > DELIMITED_MAX_FIELD)
        refuse_size(reader, "field", DELIMITED_MAX_FIELD);
    else if (reader->record.length + length > DELIMITED_MAX_RECORD)
        refuse_size(reader, "row", DELIMITED_MAX_RECORD);
    else if (reader->starts.count == DELIMITED_MAX_FIELDS)
        error_record(reader->error, STATUS_BAD_INPUT, "line %zu: more than the limit of %d fields",
                     reader->record_line, DELIMITED_MAX_FIELDS);
    if (failed(reader))
        return;
    const char *bytes = field;
    for (size_t space; (space = space_at(bytes, length)); length -= space)
        bytes += space;
    while (length && space_at(bytes + length - 1, 1))
        length--;
    while (length >= 2 && space_at(bytes + length - 2, 2) == 2)
        length -= 2;
    vec_push(&reader->starts, reader->record.length);
    text_add_bytes(&reader->record, bytes, length);
    reader->record.length++; /* keeps the NUL */
}

static void take_record(int terminator, void *context) {
    struct delimited *reader = context;
    size_t count = reader->starts.count;
    if (count && !failed(reader)) {
        reader->fields.at = memory_grow(reader->fields.at, &reader->fields.capacity, count,
                                        sizeof *reader->fields.at);
        for (size_t i = 0; i < count; i++)
            reader->fields.at[i] = reader->record.data + reader->starts.at[i];
        if (!reader->sink(reader->context, reader->fields.at, count, reader->record_line,
                          reader->error))
            error_prefix(reader->error, "line %zu", reader->record_line);
    }
    reader->starts.count = reader->record.length = 0;
    reader->record_line = reader->line + (terminator == reader->line_end);
}

/* Strict parsing finds a quote that would swallow the rows after it. It also stops at a quote
 * within a bare field, as in 5" disk, which does no harm and is let through. */
static bool feed_line(struct delimited *reader, const char *bytes, size_t length) {
    struct csv_parser *parser = &reader->parser;
    if (memchr(bytes, '\0', length))
        return refuse(reader, "holds a NUL byte; the file is damaged, or is not text");
    size_t done = 0;
    while ((done += csv_parse(parser, bytes + done, length - done, take_field, take_record,
                              reader)) < length) {
        if (csv_error(parser) != CSV_EPARSE)
            return refuse_size(reader, "field", DELIMITED_MAX_FIELD);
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
        if (!feed_line(reader, bytes, (size_t)(next - bytes)))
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
    free(reader->starts.at);
    free(reader->fields.at);
}
