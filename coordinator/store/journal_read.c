#include "coordinator/store/journal_read.h"

#include <assert.h>
#include <errno.h>
#include <unistd.h>

#include "common/util/hash.h"
#include "common/util/json.h"
#include "coordinator/store/disk.h"
#include "coordinator/store/journal_line.h"

enum {
    MIN_BLOCK_BYTES = 1 << 12, /* after a skip, where another is likely to follow */
    MAX_BLOCK_BYTES = 1 << 18
};

/* The text after every checksum. */
static const char entry_opening[] = " [{\"";

struct reader {
    int fd;
    bool thorough;
    struct series_source *source;
    struct results *results;
    struct journal_state *state;
    struct text line;
    int64_t line_offset;
    bool overlong;   /* the line exceeded the limit, and its start was dropped */
    bool recognised; /* a header or a valid entry was seen */
    bool outlined;   /* the last line was an outline */
    size_t line_number;
};

struct typed_record {
    const struct record_type *type;
    void *record;
};

static const struct record_type *type_named(const char *name) {
    if (text_equal(name, point_summary_type.name))
        return &point_summary_type;
    const struct record_type *const *type = results_types;
    while (*type && !text_equal((*type)->name, name))
        type++;
    return *type;
}

static void *parse_record(const struct record_type *type, const cJSON *json,
                          struct series_copy line) {
    struct error ignored = {0};
    void *record = record_from_json(type, json, &ignored);
    if (record && (!*results_id_of(record) ||
                   (type == &point_type && !journal_line_place_series(json, line, record)))) {
        record_free(type, record);
        return NULL;
    }
    return record;
}

static void put_record(struct results *results, const struct record_type *type, void *record) {
    bool is_point = type == &point_type || type == &point_summary_type;
    struct point *kept =
        is_point ? results_find(results, &point_type, results_id_of(record)) : NULL;
    if (type == &point_summary_type) {
        if (kept)
            record_copy_fields(type, kept, record);
        record_free(type, record);
        return;
    }
    if (kept)
        results_share_copies(record, kept, SERIES_IN_FILE);
    results_put(results, type, record);
}

/* Puts all of the entry's records or none. Unknown types, from a later release, are ignored. The
 * entry has no lists of numbers, but their places in the `line`. */
static bool put_entry(struct reader *reader, const cJSON *entry, struct series_copy line) {
    VEC(struct typed_record) found = {0};
    bool ok = cJSON_IsArray(entry);
    for (const cJSON *item = ok ? entry->child : NULL; ok && item; item = item->next) {
        ok = cJSON_IsObject(item) && item->child;
        const struct record_type *type = ok ? type_named(item->child->string) : NULL;
        if (!type)
            continue;
        void *record = parse_record(type, item->child, line);
        vec_push(&found, (struct typed_record){type, record});
        ok = record != NULL;
    }
    for (size_t i = 0; i < found.count; i++) {
        if (ok)
            put_record(reader->results, found.at[i].type, found.at[i].record);
        else
            record_free(found.at[i].type, found.at[i].record);
    }
    reader->state->records += found.count;
    free(found.at);
    return ok;
}

/* Reads an outline instead of the line at `offset`, if that line is there in full. Returns how many
 * bytes to skip. */
static int64_t read_outline(struct reader *reader, const cJSON *outline, int64_t offset) {
    int64_t bytes = json_integer(outline, "bytes", 0);
    char start[CHECKSUM_LENGTH + 1] = "", end[3] = "";
    bool ok = bytes > CHECKSUM_LENGTH && bytes <= MAX_ENTRY_BYTES &&
              pread(reader->fd, start, CHECKSUM_LENGTH, offset) == CHECKSUM_LENGTH &&
              text_equal(start, json_text(outline, "of", "")) &&
              pread(reader->fd, end, 2, offset + bytes - 1) == 2 && text_equal(end, "]\n") &&
              put_entry(reader, json_get(outline, "entry"),
                        (struct series_copy){reader->source, offset, .bytes = bytes});
    return ok ? bytes + 1 : 0;
}

/* The bytes are part of the current line. `skip` is NULL unless they are all of it. */
static bool read_entry(struct reader *reader, const char *bytes, size_t length, int64_t *skip) {
    if (!journal_line_is_sound(bytes, length))
        return false;
    int64_t offset = reader->line_offset + (bytes - reader->line.data);
    bool is_outline = text_starts_with(bytes + CHECKSUM_LENGTH, JOURNAL_OUTLINE_OPENING);
    bool unannounced = !is_outline && !reader->outlined;
    reader->outlined = is_outline;
    if (is_outline && (reader->thorough || !skip))
        return true;
    struct text text = {0};
    journal_line_add_entry(&text, bytes, length);
    reader->state->lacks_outlines |= unannounced && length > text.length + LONG_LINE_BYTES;
    cJSON *entry = cJSON_ParseWithLength(text.data, text.length);
    bool ok = entry && (is_outline || put_entry(reader, entry,
                                                (struct series_copy){reader->source, offset,
                                                                     .bytes = (int64_t)length}));
    if (ok && is_outline)
        *skip = read_outline(reader, entry->child->child, offset + (int64_t)length + 1);
    cJSON_Delete(entry);
    free(text.data);
    reader->recognised |= ok;
    return ok;
}

/* Where the entry after the one at `from` seems to start, or `end`. */
static const char *next_entry(const char *from, const char *end) {
    size_t skipped = CHECKSUM_LENGTH + 1;
    if ((size_t)(end - from) <= skipped)
        return end;
    const char *opening = memmem(from + skipped, (size_t)(end - from) - skipped, entry_opening,
                                 sizeof entry_opening - 1);
    return opening ? opening - CHECKSUM_LENGTH : end;
}

/* A damaged line break joins valid entries into one bad line. Reads those, and returns whether
 * there were any. */
static bool salvage(struct reader *reader, const char *bytes, size_t length) {
    bool found = false;
    for (const char *at = bytes, *end = bytes + length, *next; at < end; at = next) {
        next = next_entry(at, end);
        /* Garbage of any length may follow an entry, so look for its closing bracket. */
        const char *bracket = memrchr(at, ']', (size_t)(next - at));
        found |= bracket && read_entry(reader, at, (size_t)(bracket + 1 - at), NULL);
    }
    return found;
}

static bool is_header(const char *line, long long *version) {
    if (!text_starts_with(line, JOURNAL_HEADER))
        return false;
    char *end;
    *version = strtoll(line + strlen(JOURNAL_HEADER), &end, 10);
    return *version > 0 && *end == '\0';
}

static bool end_line(struct reader *reader, bool has_line_break, int64_t *skip,
                     struct error *error) {
    struct text *line = &reader->line;
    struct journal_state *state = reader->state;
    assert(line->length <= MAX_ENTRY_BYTES);
    long long version;
    if (line->length && line->data[line->length - 1] == '\r')
        line->data[--line->length] = '\0';
    if (++reader->line_number == 1 && is_header(line->data, &version)) {
        reader->recognised = true;
        if (!disk_check_version(version, error))
            return false;
    } else if (!read_entry(reader, line->data, line->length, skip) &&
               (salvage(reader, line->data, line->length) || has_line_break || reader->overlong)) {
        if (state->damaged_lines++ == 0)
            state->first_damaged_line = reader->line_number;
    }
    state->torn = !has_line_break;
    reader->line_number += *skip > 0;
    reader->outlined &= !*skip;
    line->length = 0;
    reader->overlong = false;
    return true;
}

/* Reads the block that is at *offset, and moves that to where reading goes on. */
static bool read_block(struct reader *reader, const char *block, int64_t length, int64_t *offset,
                       struct error *error) {
    for (int64_t at = 0; at < length;) {
        const char *line_break = memchr(block + at, '\n', (size_t)(length - at));
        size_t taken = (size_t)((line_break ? line_break - block : length) - at);
        if (reader->line.length + taken > MAX_ENTRY_BYTES) {
            reader->line.length = 0;
            reader->overlong = true;
        }
        if (!reader->line.length)
            reader->line_offset = *offset;
        text_add_bytes(&reader->line, block + at, taken);
        int64_t skip = 0;
        if (line_break && !end_line(reader, true, &skip, error))
            return false;
        skip += (int64_t)taken + (line_break != NULL);
        at += skip;
        *offset += skip;
    }
    return true;
}

bool journal_read(int fd, const char *path, bool thorough, struct results *results,
                  struct journal_state *state, struct error *error) {
    *state = (struct journal_state){.source = journal_line_source(fd, path, results)};
    struct reader reader = {fd, thorough, state->source, results, .state = state};
    char *block = memory_new(MAX_BLOCK_BYTES, 1);
    bool ok = true;
    for (int64_t got = 1, wanted = MIN_BLOCK_BYTES; ok && got;) {
        int64_t offset = state->bytes;
        got = pread(fd, block, (size_t)wanted, offset);
        ok = got < 0 ? error_set(error, "cannot be read: %s", strerror(errno))
                     : read_block(&reader, block, got, &state->bytes, error);
        bool skipped = state->bytes > offset + got;
        wanted = skipped ? MIN_BLOCK_BYTES : wanted < MAX_BLOCK_BYTES ? 2 * wanted : wanted;
    }
    ok = ok && (!reader.line.length || end_line(&reader, false, &(int64_t){0}, error)) &&
         (reader.recognised || state->damaged_lines == 0 ||
          error_set(error, "is not a batchsweep journal; move it away"));
    free(reader.line.data);
    free(block);
    return ok;
}
