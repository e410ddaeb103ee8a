#include "coordinator/aggregate/read/csv_file.h"

#include "common/util/log.h"
#include "coordinator/aggregate/read/delimited.h"
#include "coordinator/aggregate/read/dialect.h"
#include "coordinator/aggregate/read/encoding.h"

enum {
    BLOCK_SIZE = 1 << 16,
    HEAD_SIZE = 1 << 20 /* what the layout is judged by */
};

struct csv_file {
    struct loader *loader;
    const char *name;
    byte_source *source;
    void *context;
    char *block;
    bool ended;
    struct decoder decoder;
    struct dialect dialect;
    struct strings header;
    size_t short_rows, first_short_line;
};

static bool take_header(struct csv_file *file, const char *const *fields, size_t count,
                        struct error *error) {
    for (size_t i = 0; i < count; i++)
        strings_add(&file->header, fields[i]);
    if (!loader_begin(file->loader, file->name, fields, count, error))
        return false;
    file->loader->format = file->dialect.format;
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
    struct csv_file *file = context;
    size_t width = file->header.count, filled = count;
    if (!width)
        return take_header(file, fields, count, error);
    while (filled && !*fields[filled - 1])
        filled--;
    if (!filled)
        return true;
    if (filled > width)
        return error_set(error,
                         "%zu fields, but the header has %zu; a value that holds the "
                         "delimiter, as 1,5 may, must be in quotes",
                         filled, width);
    if (repeats_header(&file->header, fields, filled)) {
        loader_drop(file->loader, DROP_HEADER);
        return true;
    }
    if (filled == 1 && width > 1 && (count == 1 || fields[0][0] == '#')) {
        loader_drop(file->loader, DROP_NOTE);
        return true;
    }
    if (count < width && *file->header.at[count] && !file->short_rows++)
        file->first_short_line = line;
    return loader_row(file->loader, fields, filled, line, error);
}

static bool next_block(struct csv_file *file, const char **bytes, size_t *length,
                       struct error *error) {
    ssize_t got = file->source(file->context, file->block, BLOCK_SIZE, error);
    if (got < 0)
        return false;
    file->ended = got == 0;
    *bytes = file->block;
    *length = (size_t)got;
    return decoder_convert(&file->decoder, bytes, length, error);
}

static bool read_head(struct csv_file *file, struct text *head, struct error *error) {
    while (!file->ended && head->length < HEAD_SIZE) {
        const char *bytes;
        size_t length;
        if (!next_block(file, &bytes, &length, error))
            return false;
        text_add_bytes(head, bytes, length);
    }
    return true;
}

static void warn_skipped(const struct csv_file *file, const struct text *head) {
    if (!head->data[strspn(head->data, " \t\r\n")] && strlen(head->data) == head->length)
        log_warning("%s: skipped: it is empty", file->name);
    else if (text_starts_with(head->data, "\x1F\x8B"))
        log_warning("%s: skipped: it is compressed with gzip; unpack it first", file->name);
    else if (strlen(head->data) < head->length)
        log_warning("%s: skipped: it is not a CSV, a zip or a result file", file->name);
    else
        log_warning("%s: skipped: found no header with the column \"%s\"; name the model's column "
                    "with --model-columns",
                    file->name, columns_required(file->loader->options));
}

static void log_irregularities(const struct csv_file *file) {
    size_t above = file->dialect.line - 1;
    if (above)
        log_info("%s: passed over %zu line%s above the header", file->name, above,
                 above == 1 ? "" : "s");
    if (file->short_rows)
        log_warning("%s: fewer fields than the header in %zu of its rows, first on line %zu; the "
                    "missing ones count as blank. Is the file cut short?",
                    file->name, file->short_rows, file->first_short_line);
    if (file->loader->format.repaired)
        log_warning("%s: is not UTF-8, and was read as Windows-1252", file->name);
}

static bool read_rows(struct csv_file *file, const struct text *head, struct error *error) {
    const struct dialect *dialect = &file->dialect;
    struct delimited reader;
    delimited_start(&reader, dialect->delimiter, dialect->line_end, dialect->line, take_record,
                    file, error);
    bool ok = delimited_feed(&reader, head->data + dialect->offset, head->length - dialect->offset);
    while (ok && !file->ended) {
        const char *bytes;
        size_t length;
        ok = next_block(file, &bytes, &length, error) && delimited_feed(&reader, bytes, length);
    }
    ok = ok && delimited_finish(&reader);
    delimited_free(&reader);
    if (ok)
        log_irregularities(file);
    return ok;
}

bool csv_file_read(struct loader *loader, const char *name, byte_source *source, void *context,
                   struct error *error) {
    struct csv_file file = {.loader = loader,
                            .name = name,
                            .source = source,
                            .context = context,
                            .block = memory_resize(NULL, BLOCK_SIZE, 1)};
    struct text head = {0};
    text_add(&head, "");
    bool ok = read_head(&file, &head, error);
    if (ok && dialect_detect(loader->options, &head, file.ended, &file.dialect))
        ok = read_rows(&file, &head, error);
    else if (ok)
        warn_skipped(&file, &head);
    free(head.data);
    free(file.block);
    decoder_free(&file.decoder);
    strings_free(&file.header);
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

bool read_csv_bytes(struct loader *loader, const char *name, const void *bytes, size_t length,
                    struct error *error) {
    return csv_file_read(loader, name, give_bytes, &(struct bytes_left){bytes, length}, error);
}
