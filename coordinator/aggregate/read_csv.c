#include "coordinator/aggregate/read_csv.h"

#include "common/util/log.h"
#include "coordinator/aggregate/delimited.h"
#include "coordinator/aggregate/encoding.h"
#include "coordinator/aggregate/layout.h"

enum {
    BLOCK_SIZE = 1 << 16,
    HEAD_SIZE = 1 << 20 /* what the layout is judged by */
};

struct reading {
    struct intake *intake;
    const char *name;
    byte_source *source;
    void *context;
    char *block;
    bool ended;
    struct decoder decoder;
    struct layout layout;
    struct strings header;
    size_t short_rows, first_short_line;
};

static bool take_header(struct reading *reading, const char *const *fields, size_t count,
                        struct error *error) {
    for (size_t i = 0; i < count; i++)
        strings_add(&reading->header, fields[i]);
    if (!intake_begin(reading->intake, reading->name, fields, count, error))
        return false;
    reading->intake->spelling = reading->layout.spelling;
    return true;
}

/* Files that were joined with cat repeat their header, perhaps after a byte-order mark. */
static bool repeats_header(const struct strings *header, const char *const *fields, size_t count) {
    if (count > header->count)
        return false;
    for (size_t i = count; i-- > 0;)
        if (!text_equal(fields[i], header->at[i]) &&
            !(i == 0 && text_starts_with(fields[0], "\uFEFF")))
            return false;
    return count > 1 || header->count == 1;
}

static bool take_record(void *context, const char *const *fields, size_t count, size_t line,
                        struct error *error) {
    struct reading *reading = context;
    size_t width = reading->header.count, filled = count;
    if (!width)
        return take_header(reading, fields, count, error);
    while (filled && !*fields[filled - 1])
        filled--;
    if (!filled)
        return true;
    if (filled > width)
        return error_set(error,
                         "%zu fields, but the header has %zu; a value that holds the "
                         "delimiter, as 1,5 may, must be in quotes",
                         filled, width);
    if (repeats_header(&reading->header, fields, filled)) {
        intake_drop(reading->intake, DROP_HEADER);
        return true;
    }
    if (filled == 1 && width > 1 && (count == 1 || fields[0][0] == '#')) {
        intake_drop(reading->intake, DROP_NOTE);
        return true;
    }
    if (count < width && *reading->header.at[count] && !reading->short_rows++)
        reading->first_short_line = line;
    return intake_row(reading->intake, fields, filled, line, error);
}

static bool next_block(struct reading *reading, const char **bytes, size_t *length,
                       struct error *error) {
    ssize_t got = reading->source(reading->context, reading->block, BLOCK_SIZE, error);
    if (got < 0)
        return false;
    reading->ended = got == 0;
    *bytes = reading->block;
    *length = (size_t)got;
    return decoder_convert(&reading->decoder, bytes, length, error);
}

static bool read_head(struct reading *reading, struct text *head, struct error *error) {
    while (!reading->ended && head->length < HEAD_SIZE) {
        const char *bytes;
        size_t length;
        if (!next_block(reading, &bytes, &length, error))
            return false;
        text_add_bytes(head, bytes, length);
    }
    return true;
}

static void warn_skipped(const struct reading *reading, const struct text *head) {
    if (!head->data[strspn(head->data, " \t\r\n")] && strlen(head->data) == head->length)
        log_warning("%s: skipped: it is empty", reading->name);
    else if (text_starts_with(head->data, "\x1F\x8B"))
        log_warning("%s: skipped: it is compressed with gzip; unpack it first", reading->name);
    else if (strlen(head->data) < head->length)
        log_warning("%s: skipped: it is not a CSV, a zip or a result file", reading->name);
    else
        log_warning("%s: skipped: found no header with the column \"%s\"; name the model's column "
                    "with --model-columns",
                    reading->name, columns_required(reading->intake->options));
}

static void remark(const struct reading *reading) {
    size_t above = reading->layout.line - 1;
    if (above)
        log_info("%s: passed over %zu line%s above the header", reading->name, above,
                 above == 1 ? "" : "s");
    if (reading->short_rows)
        log_warning("%s: fewer fields than the header in %zu of its rows, first on line %zu; the "
                    "missing ones count as blank. Is the file cut short?",
                    reading->name, reading->short_rows, reading->first_short_line);
    if (reading->intake->spelling.repaired)
        log_warning("%s: is not UTF-8, and was read as Windows-1252", reading->name);
}

static bool read_rows(struct reading *reading, const struct text *head, struct error *error) {
    const struct layout *layout = &reading->layout;
    struct delimited reader;
    delimited_start(&reader, layout->delimiter, layout->line_end, layout->line, take_record,
                    reading, error);
    bool ok = delimited_feed(&reader, head->data + layout->offset, head->length - layout->offset);
    while (ok && !reading->ended) {
        const char *bytes;
        size_t length;
        ok = next_block(reading, &bytes, &length, error) && delimited_feed(&reader, bytes, length);
    }
    ok = ok && delimited_finish(&reader);
    delimited_free(&reader);
    if (ok)
        remark(reading);
    return ok;
}

bool read_csv(struct intake *intake, const char *name, byte_source *source, void *context,
              struct error *error) {
    struct reading reading = {.intake = intake,
                              .name = name,
                              .source = source,
                              .context = context,
                              .block = memory_resize(NULL, BLOCK_SIZE, 1)};
    struct text head = {0};
    text_add(&head, "");
    bool ok = read_head(&reading, &head, error);
    if (ok && layout_find(intake->options, &head, reading.ended, &reading.layout))
        ok = read_rows(&reading, &head, error);
    else if (ok)
        warn_skipped(&reading, &head);
    free(head.data);
    free(reading.block);
    decoder_free(&reading.decoder);
    strings_free(&reading.header);
    return ok || error_wrap(error, "%s", name);
}

struct bytes_left {
    const char *bytes;
    size_t length;
};

static ssize_t give_bytes(void *context, char *buffer, size_t size, struct error *error) {
    (void)error;
    struct bytes_left *left = context;
    size_t length = left->length < size ? left->length : size;
    if (length) {
        memcpy(buffer, left->bytes, length);
        *left = (struct bytes_left){left->bytes + length, left->length - length};
    }
    return (ssize_t)length;
}

bool read_csv_bytes(struct intake *intake, const char *name, const void *bytes, size_t length,
                    struct error *error) {
    return read_csv(intake, name, give_bytes, &(struct bytes_left){bytes, length}, error);
}
