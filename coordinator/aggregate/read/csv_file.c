#include "coordinator/aggregate/read/csv_file.h"

#include <errno.h>

#include "common/encoding/encoding.h"
#include "common/util/log.h"
#include "coordinator/aggregate/read/dialect.h"
#include "coordinator/aggregate/read/translator.h"
#include "coordinator/input/delimited.h"

enum {
    BLOCK_SIZE = 1 << 16,
    HEAD_SIZE = 1 << 20, /* the dialect is detected from this much */
    MAX_HEAD_SIZE = 64 << 20
};

struct csv_file {
    struct loader *loader;
    const char *name;
    FILE *stream;
    char block[BLOCK_SIZE];
    bool ended, gzipped;
    bool undecodable; /* invalid UTF-16 or UTF-32, or a binary file that looked like it */
    struct decoder decoder;
    struct dialect dialect;
    struct strings header;
    struct translator translator;
    size_t short_rows, first_short_line;
};

static bool take_header(struct csv_file *file, const char *const *fields, size_t count,
                        struct error *error) {
    for (size_t i = 0; i < count; i++)
        strings_add(&file->header, fields[i]);
    if (!translator_begin(&file->translator, file->loader, file->name, fields, count, error))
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
    return translator_row(&file->translator, fields, filled, line, error);
}

/* Appends the next block of the file, decoded. */
static bool read_block(struct csv_file *file, struct text *text, struct error *error) {
    const char *bytes = file->block;
    size_t length = fread(file->block, 1, BLOCK_SIZE, file->stream);
    if (ferror(file->stream))
        return error_set(error, "cannot be read: %s", strerror(errno));
    file->gzipped |= !file->decoder.started && text_starts_with(bytes, "\x1F\x8B");
    file->ended = length < BLOCK_SIZE;
    if (!decoder_convert(&file->decoder, &bytes, &length, file->ended))
        file->ended = file->undecodable = true;
    text_add_bytes(text, bytes, length);
    return true;
}

static void warn_skipped(const struct csv_file *file, const char *head, size_t length) {
    if (file->gzipped)
        log_warning("%s: skipped: it is compressed with gzip; unpack it first", file->name);
    else if (file->undecodable || strlen(head) < length)
        log_warning("%s: skipped: it is not a CSV, a zip or a result file (if it is UTF-16, save "
                    "it with a byte order mark)",
                    file->name);
    else if (!head[strspn(head, " \t\r\n")])
        log_warning("%s: skipped: it is empty", file->name);
    else if (text_ends_with(file->name, "_compilation_metrics.csv"))
        log_info("%s: skipped: it holds only the times of the compiler's phases", file->name);
    else
        log_warning("%s: skipped: found no header with the column \"%s\"; name the model's column "
                    "with --model-columns",
                    file->name, columns_required(file->loader->options));
}

static void log_irregularities(const struct csv_file *file) {
    size_t above = file->dialect.line - 1;
    if (above)
        log_info("%s: skipped %zu line%s above the header", file->name, above, text_plural(above));
    if (file->short_rows)
        log_warning("%s: fewer fields than the header in %zu of its rows, first on line %zu; the "
                    "missing ones count as blank. Is the file cut short?",
                    file->name, file->short_rows, file->first_short_line);
    if (file->loader->format.not_utf8)
        log_warning("%s: is not UTF-8, and was read as Windows-1252", file->name);
}

/* `text` holds the head of the file, and is then reused for each further block. */
static bool read_rows(struct csv_file *file, struct text *text, size_t header,
                      struct error *error) {
    struct delimited reader = {take_record, file, error, file->dialect.line_end,
                               .line = file->dialect.line};
    delimited_start(&reader, file->dialect.delimiter);
    bool ok = delimited_feed(&reader, text->data + header, text->length - header);
    while (ok && !file->ended) {
        text->length = 0;
        ok = read_block(file, text, error) && delimited_feed(&reader, text->data, text->length);
    }
    if (file->undecodable)
        ok = error_set(error, "its UTF-16 or UTF-32 is damaged or cut short; save it again");
    ok = ok && delimited_finish(&reader);
    delimited_free(&reader);
    if (ok)
        log_irregularities(file);
    return ok;
}

/* A wide header may be longer than the usual head. */
static bool has_head(const struct text *text) {
    if (text->length < HEAD_SIZE)
        return false;
    const char *tail = text->data + text->length - BLOCK_SIZE;
    return text->length >= MAX_HEAD_SIZE || strcspn(tail, "\r\n") < BLOCK_SIZE;
}

bool csv_file_read(struct loader *loader, const char *name, FILE *stream, struct error *error) {
    struct csv_file file = {.loader = loader, .name = name, .stream = stream};
    struct text text = {0};
    bool ok = true;
    while (ok && !file.ended && !has_head(&text))
        ok = read_block(&file, &text, error);
    if (ok) {
        size_t mark = text_starts_with(text.data, "\uFEFF") ? strlen("\uFEFF") : 0;
        struct text head = {.data = text.data + mark, .length = text.length - mark};
        if (dialect_detect(loader->options, &head, file.ended, &file.dialect))
            ok = read_rows(&file, &text, mark + file.dialect.offset, error);
        else
            warn_skipped(&file, head.data, head.length);
    }
    free(text.data);
    decoder_free(&file.decoder);
    strings_free(&file.header);
    translator_free(&file.translator);
    return ok || error_wrap(error, "%s", name);
}
