#include <errno.h>
#include <stdio.h>

#include "common/util/hash.h"
#include "common/util/json.h"
#include "coordinator/store/disk.h"
#include "coordinator/store/journal.h"

/* What follows an entry's checksum. */
static const char entry_opening[] = " [{\"";

struct reader {
    struct results *results;
    struct journal_damage *damage;
    struct text line;
    bool overlong;   /* the line has passed the limit, and its start was dropped */
    bool recognised; /* a header or a sound entry was seen */
    size_t line_number;
};

struct typed_record {
    const struct record_type *type;
    void *record;
};

static const struct record_type *type_named(const char *name) {
    const struct record_type *const *type = results_types;
    while (*type && !text_equal((*type)->name, name))
        type++;
    return *type;
}

/* All of the entry's records or none. Types that a later release may add are passed over. */
static bool put_entry(const cJSON *entry, struct results *results) {
    VEC(struct typed_record) found = {0};
    bool ok = cJSON_IsArray(entry);
    struct error error = {0};
    for (const cJSON *item = ok ? entry->child : NULL; ok && item; item = item->next) {
        ok = cJSON_IsObject(item) && item->child;
        const struct record_type *type = ok ? type_named(item->child->string) : NULL;
        if (!type)
            continue;
        void *record = record_from_json(type, item->child, &error);
        vec_push(&found, (struct typed_record){type, record});
        ok = record && *results_id_of(record);
    }
    for (size_t i = 0; i < found.count; i++) {
        if (ok)
            results_put(results, found.at[i].type, found.at[i].record);
        else
            record_free(found.at[i].type, found.at[i].record);
    }
    free(found.at);
    return ok;
}

static bool take_entry(struct reader *reader, const char *bytes, size_t length) {
    if (length <= JOURNAL_CHECKSUM_LENGTH + 1 || bytes[JOURNAL_CHECKSUM_LENGTH] != ' ')
        return false;
    const char *text = bytes + JOURNAL_CHECKSUM_LENGTH + 1;
    length -= JOURNAL_CHECKSUM_LENGTH + 1;
    if (memcmp(hash_bytes(text, length).hex, bytes, JOURNAL_CHECKSUM_LENGTH) != 0)
        return false;
    cJSON *entry = cJSON_ParseWithLength(text, length);
    bool ok = put_entry(entry, reader->results);
    cJSON_Delete(entry);
    reader->recognised |= ok;
    return ok;
}

/* Where the next entry after the one at `from` seems to start, or `end`. */
static const char *next_entry(const char *from, const char *end) {
    size_t skipped = JOURNAL_CHECKSUM_LENGTH + 1;
    if ((size_t)(end - from) <= skipped)
        return end;
    const char *opening = memmem(from + skipped, (size_t)(end - from) - skipped, entry_opening,
                                 sizeof entry_opening - 1);
    return opening ? opening - JOURNAL_CHECKSUM_LENGTH : end;
}

/* Damage to a line break joins sound entries to each other, or to the damage. Returns whether there
 * were any. */
static bool salvage(struct reader *reader, const char *bytes, size_t length) {
    bool found = false;
    for (const char *at = bytes, *end = bytes + length, *next; at < end; at = next) {
        next = next_entry(at, end);
        /* Whatever replaced the line break may be long, but an entry ends in a bracket. */
        const char *bracket = memrchr(at, ']', (size_t)(next - at));
        found |= bracket && take_entry(reader, at, (size_t)(bracket + 1 - at));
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

static void note_damage(struct reader *reader) {
    if (reader->damage->lines++ == 0)
        reader->damage->first_line = reader->line_number;
}

/* `whole` says whether the line had its line break. */
static bool end_line(struct reader *reader, bool whole, struct error *error) {
    struct text *line = &reader->line;
    long long version;
    if (line->length && line->data[line->length - 1] == '\r')
        line->data[--line->length] = '\0';
    if (++reader->line_number == 1 && is_header(line->data, &version)) {
        reader->recognised = true;
        if (!disk_check_version(version, error))
            return false;
    } else if (!take_entry(reader, line->data, line->length)) {
        if (salvage(reader, line->data, line->length) || whole || reader->overlong)
            note_damage(reader);
    }
    line->length = 0;
    reader->overlong = false;
    return true;
}

static bool feed(struct reader *reader, const char *bytes, size_t length, struct error *error) {
    while (length) {
        const char *line_break = memchr(bytes, '\n', length);
        size_t taken = line_break ? (size_t)(line_break - bytes) : length;
        if (reader->line.length + taken > JOURNAL_MAX_ENTRY_BYTES) {
            reader->line.length = 0;
            reader->overlong = true;
        }
        text_add_bytes(&reader->line, bytes, taken);
        if (!line_break)
            break;
        if (!end_line(reader, true, error))
            return false;
        bytes += taken + 1;
        length -= taken + 1;
    }
    return true;
}

static bool finish(struct reader *reader, struct error *error) {
    if (reader->line.length && !end_line(reader, false, error))
        return false;
    return reader->recognised || reader->damage->lines == 0 ||
           error_set(error, "is not a batchsweep journal; move it away");
}

bool journal_parse(const char *bytes, size_t length, struct results *results,
                   struct journal_damage *damage, struct error *error) {
    struct reader reader = {.results = results, .damage = damage};
    *damage = (struct journal_damage){0};
    bool ok = feed(&reader, bytes, length, error) && finish(&reader, error);
    free(reader.line.data);
    return ok;
}

bool journal_read(const char *path, struct results *results, struct journal_damage *damage,
                  struct error *error) {
    FILE *file = fopen(path, "rbe");
    if (!file)
        return error_set(error, "%s: cannot be read: %s", path, strerror(errno));
    struct reader reader = {.results = results, .damage = damage};
    *damage = (struct journal_damage){0};
    char block[1 << 16];
    bool ok = true;
    while (ok && !feof(file)) {
        size_t got = fread(block, 1, sizeof block, file);
        ok = ferror(file) ? error_set(error, "cannot be read: %s", strerror(errno))
                          : feed(&reader, block, got, error);
    }
    ok = ok && finish(&reader, error);
    fclose(file);
    free(reader.line.data);
    return ok || error_wrap(error, "%s", path);
}
