#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "common/util/file.h"
#include "common/util/hash.h"
#include "common/util/json.h"
#include "coordinator/store/disk.h"
#include "coordinator/store/journal.h"

enum {
    REWRITE_BLOCK_BYTES = 1 << 20
};

static void add_record(struct text *entry, const struct record_type *type, const void *record) {
    cJSON *json = record_to_json(type, record);
    char *text = json_print(json);
    text_addf(entry, "%c{\"%s\":", entry->length ? ',' : '[', type->name);
    text_add(entry, text);
    text_add(entry, "}");
    free(text);
    cJSON_Delete(json);
}

/* Leaves the entry open for more records. */
static void add_line(struct text *lines, struct text *entry) {
    text_add(entry, "]");
    text_addf(lines, "%s ", hash_bytes(entry->data, entry->length).hex);
    text_add_bytes(lines, entry->data, entry->length);
    text_add(lines, "\n");
    entry->length--;
}

/* Writing from the end of the last whole entry covers whatever a failed write left there. */
static bool write_lines(struct journal *journal, struct text *lines) {
    if (lseek(journal->fd, journal->length, SEEK_SET) < 0 ||
        !file_write_all(journal->fd, lines->data, lines->length))
        return false;
    journal->length += (off_t)lines->length;
    lines->length = 0;
    return true;
}

static bool is_worth_keeping(const struct record_type *type, const void *record) {
    const struct task_record *task = record;
    return type != &task_record_type || task->flying || task->deaths;
}

/* A line for each record, so that damage to one costs no other. */
static bool write_all(struct journal *journal, const struct results *results) {
    struct text lines = {0};
    text_addf(&lines, JOURNAL_HEADER "%d\n", STORE_FORMAT_VERSION);
    bool ok = true;
    for (const struct record_type *const *type = results_types; *type; type++) {
        for (size_t i = 0; ok && i < results_count(results, *type); i++) {
            const void *record = results_at(results, *type, i);
            if (!is_worth_keeping(*type, record))
                continue;
            add_record(&journal->entry, *type, record);
            add_line(&lines, &journal->entry);
            journal->entry.length = 0;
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
    char *beside = text_format("%s.partial", path);
    unlink(beside);
    journal->fd = open(beside, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (journal->fd >= 0 && write_all(journal, results) && fsync(journal->fd) == 0 &&
        rename(beside, path) == 0) {
        file_sync_folder_of(path);
    } else {
        disk_failed(path, error);
        unlink(beside);
        journal_close(journal);
        journal = NULL;
    }
    free(beside);
    return journal;
}

void journal_note(struct journal *journal, const struct record_type *type, const void *record) {
    add_record(&journal->entry, type, record);
}

bool journal_append(struct journal *journal, struct error *error) {
    if (journal->entry.length == 0)
        return true;
    if (journal->entry.length + JOURNAL_CHECKSUM_LENGTH + sizeof " ]" > JOURNAL_MAX_ENTRY_BYTES)
        return error_set_write(error, "%s: an entry is larger than the limit of %d MiB",
                               journal->path, JOURNAL_MAX_ENTRY_BYTES >> 20);
    struct text line = {0};
    add_line(&line, &journal->entry);
    bool ok = write_lines(journal, &line) || disk_failed(journal->path, error);
    if (ok)
        journal->entry.length = 0;
    free(line.data);
    return ok;
}

void journal_close(struct journal *journal) {
    if (!journal)
        return;
    if (journal->fd >= 0)
        close(journal->fd);
    free(journal->entry.data);
    free(journal->path);
    free(journal);
}
