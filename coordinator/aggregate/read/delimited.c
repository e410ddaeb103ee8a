#include "coordinator/aggregate/read/delimited.h"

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

/* libcsv trims only what is outside quotes, and knows no no-break space. */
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

static bool make_room(struct delimited *reader, size_t length) {
    struct text *record = &reader->record;
    if (length > DELIMITED_MAX_FIELD)
        return refuse_size(reader, "field", DELIMITED_MAX_FIELD);
    if (record->length + length > DELIMITED_MAX_RECORD)
        return refuse_size(reader, "row", DELIMITED_MAX_RECORD);
    if (reader->field_count == DELIMITED_MAX_FIELDS)
        return error_set(reader->error, "line %zu: more than the limit of %d fields",
                         reader->record_line, DELIMITED_MAX_FIELDS);
    if (record->length + length >= record->capacity)
        record->data = memory_grow(record->data, &record->capacity, record->length + length + 1, 1);
    if (reader->field_count == reader->field_capacity) {
        reader->starts = memory_grow(reader->starts, &reader->field_capacity,
                                     reader->field_count + 1, sizeof *reader->starts);
        reader->fields =
            memory_resize(reader->fields, reader->field_capacity, sizeof *reader->fields);
    }
    return true;
}

/* Runs for every cell of every file, so it calls nothing that it need not. */
static void take_field(void *field, size_t length, void *context) {
    struct delimited *reader = context;
    struct text *record = &reader->record;
    const char *bytes = field;
    if (!make_room(reader, length))
        return;
    if (length && !(is_visible_ascii(bytes[0]) && is_visible_ascii(bytes[length - 1])))
        trim(&bytes, &length);
    reader->starts[reader->field_count++] = record->length;
    if (length)
        memcpy(record->data + record->length, bytes, length);
    record->length += length;
    record->data[record->length++] = '\0';
}

static void take_record(int terminator, void *context) {
    struct delimited *reader = context;
    size_t count = reader->field_count;
    if (count && !failed(reader)) {
        for (size_t i = 0; i < count; i++)
            reader->fields[i] = reader->record.data + reader->starts[i];
        if (!reader->sink(reader->context, reader->fields, count, reader->record_line,
                          reader->error))
            error_prefix(reader->error, "line %zu", reader->record_line);
    }
    reader->field_count = reader->record.length = 0;
    reader->record_line = reader->line + (terminator == reader->line_end);
}

/* Strict parsing finds a quote that would swallow the rows after it. It also stops at a quote
 * within a bare field, as in 5" disk, which does no harm and is let through. */
static bool parse(struct delimited *reader, const char *bytes, size_t length) {
    struct csv_parser *parser = &reader->parser;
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

/* Takes the fields before the next quote, and returns where it stopped. libcsv must get the start
 * of one field more, or it would see an empty line. */
static const char *take_bare_fields(struct delimited *reader, const char *at, const char *end) {
    const char *quote = memchr(at, '"', (size_t)(end - at)), *stop = quote ? quote : end;
    int delimiter = csv_get_delim(&reader->parser);
    for (const char *next; (next = memchr(at, delimiter, (size_t)(stop - at))) && next + 1 < end &&
                           (next[1] == delimiter || is_visible_ascii(next[1]));
         at = next + 1)
        take_field((void *)at, (size_t)(next - at), reader);
    return at;
}

static bool feed_line(struct delimited *reader, const char *bytes, size_t length) {
    if (memchr(bytes, '\0', length))
        return refuse(reader, "holds a NUL byte; the file is damaged, or is not text");
    const char *end = bytes + length, *carriage_return = memchr(bytes, '\r', length);
    bool one_record = reader->line_end == '\n' && (!carriage_return || end - carriage_return <= 2);
    bool between_fields = !reader->mid_line && reader->record_line == reader->line;
    reader->mid_line = end[-1] != reader->line_end;
    if (!one_record || reader->mid_line)
        return parse(reader, bytes, length);
    while (bytes < end) {
        if (between_fields)
            bytes = take_bare_fields(reader, bytes, end);
        const char *next = memchr(bytes, csv_get_delim(&reader->parser), (size_t)(end - bytes));
        next = next ? next + 1 : end;
        size_t before = reader->field_count;
        if (!parse(reader, bytes, (size_t)(next - bytes)))
            return false;
        between_fields = reader->field_count > before;
        bytes = next;
    }
    return true;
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
    free(reader->starts);
    free(reader->fields);
}
