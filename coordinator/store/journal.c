#include "coordinator/store/journal.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "common/util/file.h"
#include "common/util/hash.h"
#include "common/util/json.h"
#include "coordinator/store/disk.h"

enum {
    CHECKSUM_LENGTH = 16,
    MAX_ENTRY_BYTES = 256 << 20,
    REWRITE_BLOCK_BYTES = 1 << 20
};

/* The text after every checksum. */
static const char entry_opening[] = " [{\"";

struct reader {
    struct results *results;
    struct journal_damage *damage;
    struct text line;
    bool overlong;   /* the line exceeded the limit, and its start was dropped */
    bool recognised; /* a header or a valid entry was seen */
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

/* Puts all of the entry's records or none. Unknown types, from a later release, are ignored. */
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

static bool read_entry(struct reader *reader, const char *bytes, size_t length) {
    if (length <= CHECKSUM_LENGTH + 1 || bytes[CHECKSUM_LENGTH] != ' ')
        return false;
    const char *text = bytes + CHECKSUM_LENGTH + 1;
    length -= CHECKSUM_LENGTH + 1;
    if (memcmp(hash_bytes(text, length).hex, bytes, CHECKSUM_LENGTH) != 0)
        return false;
    cJSON *entry = cJSON_ParseWithLength(text, length);
    bool ok = put_entry(entry, reader->results);
    cJSON_Delete(entry);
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
        found |= bracket && read_entry(reader, at, (size_t)(bracket + 1 - at));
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

static bool end_line(struct reader *reader, bool has_line_break, struct error *error) {
    struct text *line = &reader->line;
    assert(line->length <= MAX_ENTRY_BYTES);
    long long version;
    if (line->length && line->data[line->length - 1] == '\r')
        line->data[--line->length] = '\0';
    if (++reader->line_number == 1 && is_header(line->data, &version)) {
        reader->recognised = true;
        if (!disk_check_version(version, error))
            return false;
    } else if (!read_entry(reader, line->data, line->length) &&
               (salvage(reader, line->data, line->length) || has_line_break || reader->overlong)) {
        if (reader->damage->lines++ == 0)
            reader->damage->first_line = reader->line_number;
    }
    line->length = 0;
    reader->overlong = false;
    return true;
}

static bool read_block(struct reader *reader, const char *bytes, size_t length,
                       struct error *error) {
    while (length) {
        const char *line_break = memchr(bytes, '\n', length);
        size_t taken = line_break ? (size_t)(line_break - bytes) : length;
        if (reader->line.length + taken > MAX_ENTRY_BYTES) {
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

bool journal_read(FILE *file, struct results *results, struct journal_damage *damage,
                  struct error *error) {
    struct reader reader = {.results = results, .damage = damage};
    *damage = (struct journal_damage){0};
    char block[1 << 16];
    bool ok = true;
    while (ok && !feof(file)) {
        size_t got = fread(block, 1, sizeof block, file);
        ok = ferror(file) ? error_set(error, "cannot be read: %s", strerror(errno))
                          : read_block(&reader, block, got, error);
    }
    ok = ok && (!reader.line.length || end_line(&reader, false, error)) &&
         (reader.recognised || damage->lines == 0 ||
          error_set(error, "is not a batchsweep journal; move it away"));
    free(reader.line.data);
    return ok;
}

struct journal {
    char *path;
    int fd;
    off_t length;        /* of the complete lines */
    struct text pending; /* a JSON list without its closing bracket, or empty */
};

static void add_record(struct text *entry, const struct record_type *type, const void *record) {
    assert(type_named(type->name) == type && *results_id_of(record)); /* or the reader drops it */
    char *text = record_print(type, record);
    text_addf(entry, "%c{\"%s\":", entry->length ? ',' : '[', type->name);
    text_add(entry, text);
    text_add(entry, "}");
    free(text);
}

/* Removes the closing bracket again, so that the entry can grow if the write fails. */
static void add_line(struct text *lines, struct text *entry) {
    assert(entry->length && entry->data[0] == '[' && !memchr(entry->data, '\n', entry->length));
    text_add(entry, "]");
    text_addf(lines, "%s ", hash_bytes(entry->data, entry->length).hex);
    text_add_bytes(lines, entry->data, entry->length);
    text_add(lines, "\n");
    entry->length--;
}

/* Starts after the last complete line, to overwrite a line that a failed write left torn. */
static bool write_lines(struct journal *journal, struct text *lines) {
    assert(!lines->length || lines->data[lines->length - 1] == '\n');
    if (lseek(journal->fd, journal->length, SEEK_SET) < 0 ||
        !file_write_all(journal->fd, lines->data, lines->length))
        return false;
    journal->length += (off_t)lines->length;
    lines->length = 0;
    return true;
}

/* A resume needs a task's record only to count the job's deaths while that task ran. */
static bool is_worth_keeping(const struct record_type *type, const void *record) {
    const struct task_record *task = record;
    return type != &task_record_type || task->flying || task->deaths;
}

/* Each record gets its own line, so that a damaged line loses only one. */
static bool write_all(struct journal *journal, const struct results *results) {
    struct text lines = {0};
    text_addf(&lines, JOURNAL_HEADER "%d\n", STORE_FORMAT_VERSION);
    bool ok = true;
    for (const struct record_type *const *type = results_types; *type; type++) {
        for (size_t i = 0; ok && i < results_count(results, *type); i++) {
            const void *record = results_at(results, *type, i);
            if (!is_worth_keeping(*type, record))
                continue;
            add_record(&journal->pending, *type, record);
            add_line(&lines, &journal->pending);
            journal->pending.length = 0;
            ok = lines.length < REWRITE_BLOCK_BYTES || write_lines(journal, &lines);
        }
    }
    ok = ok && write_lines(journal, &lines);
    free(lines.data);
    return ok;
}

struct journal *journal_create(const char *path, const struct results *results,
                               struct error *error) {
    struct journal *journal = memory_new(1, sizeof *journal);
    journal->path = text_copy(path);
    /* Always a new file: a run that lost its lease may still have the old one open. */
    char *partial = text_format("%s.partial", path);
    unlink(partial);
    journal->fd = open(partial, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (journal->fd >= 0 && write_all(journal, results) && fsync(journal->fd) == 0 &&
        rename(partial, path) == 0) {
        file_sync_folder_of(path);
    } else {
        disk_failed(path, error);
        unlink(partial);
        journal_close(journal);
        journal = NULL;
    }
    free(partial);
    return journal;
}

void journal_note(struct journal *journal, const struct record_type *type, const void *record) {
    add_record(&journal->pending, type, record);
}

bool journal_has_pending(const struct journal *journal) {
    return journal->pending.length > 0;
}

bool journal_append(struct journal *journal, struct error *error) {
    assert(journal->length > 0); /* the header comes first */
    if (journal->pending.length + CHECKSUM_LENGTH + sizeof " ]" > MAX_ENTRY_BYTES)
        return error_set_write(error, "%s: an entry is larger than the limit of %d MiB",
                               journal->path, MAX_ENTRY_BYTES >> 20);
    struct text line = {0};
    add_line(&line, &journal->pending);
    bool ok = write_lines(journal, &line) || disk_failed(journal->path, error);
    if (ok)
        journal->pending.length = 0;
    free(line.data);
    return ok;
}

int journal_fd(const struct journal *journal) {
    return journal->fd;
}

void journal_close(struct journal *journal) {
    if (!journal)
        return;
    if (journal->fd >= 0)
        close(journal->fd);
    free(journal->pending.data);
    free(journal->path);
    free(journal);
}
