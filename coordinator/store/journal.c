#include "coordinator/store/journal.h"

#include <assert.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "common/records/samples.h"
#include "common/util/file.h"
#include "common/util/hash.h"
#include "common/util/json.h"
#include "coordinator/store/disk.h"
#include "coordinator/store/journal_line.h"

enum {
    LOADED_BYTES = 32 << 20, /* of the latest series, which the searches are likely to ask for */
    BACKLOG_VALUES = 1 << 17 /* printed in one go, in about a tenth of a second */
};

/* A series, and where it is in an entry. */
struct noted_series {
    struct series *series;
    size_t count;
    struct series_copy copy;
};

struct loaded_series {
    struct series *series;
    size_t bytes;
};

struct journal {
    char *path;
    int fd;
    struct series_source *source;
    off_t length;                     /* of the complete lines */
    struct text pending;              /* a JSON list without its closing bracket, or empty */
    VEC(struct noted_series) noted;   /* those of the pending entry */
    VEC(struct loaded_series) loaded; /* written and still in memory, from `unloaded` on */
    size_t unloaded, loaded_bytes;
    struct points backlog; /* in the HDF5 file alone, from `caught_up` on */
    size_t caught_up;
};

static bool print_series(struct text *text, const struct series *series) {
    struct series values = series_read(series);
    if (!values.count)
        return false;
    cJSON *json = cJSON_CreateDoubleArray(values.at, (int)values.count);
    char *list = json_print(json);
    text_add(text, list);
    free(list);
    cJSON_Delete(json);
    free(values.at);
    return true;
}

/* A series that cannot be read is left out. */
static void add_series(struct journal *journal, const char *name, struct series *series) {
    struct text *entry = &journal->pending;
    const struct series_copy *old = &series->copies[SERIES_IN_JOURNAL];
    size_t before = entry->length;
    text_addf(entry, ",\"%s\":", name);
    size_t start = entry->length;
    if (!(old->source && journal_line_add_series(entry, old)) && !print_series(entry, series)) {
        entry->length = before;
        return;
    }
    size_t bytes = entry->length - start;
    vec_push(&journal->noted,
             (struct noted_series){series,
                                   series->count,
                                   {journal->source, (int64_t)start, (int64_t)bytes,
                                    hash_key(0, entry->data + start, bytes)}});
}

void journal_note(struct journal *journal, const struct record_type *type, void *record) {
    assert(*results_id_of(record)); /* or the reader drops the entry */
    struct text *entry = &journal->pending;
    if (type == &point_type)
        samples_summarize(record);
    if (type == &point_type || type == &point_summary_type)
        ((struct point *)record)->journalled_summary = record_key(&point_summary_type, record);
    char *text = record_print_outline(type, record);
    text_addf(entry, "%c{\"%s\":", entry->length ? ',' : '[', type->name);
    text_add_bytes(entry, text, strlen(text) - 1); /* the series go before the closing brace */
    free(text);
    FOR_EACH_SERIES (field)
        if (type == &point_type && ((struct series *)field_in(field, record))->count)
            add_series(journal, field->name, field_in(field, record));
    text_add(entry, "}}");
}

bool journal_has_pending(const struct journal *journal) {
    return journal->pending.length > 0;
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

static void add_outline(struct text *lines, const struct text *line) {
    struct text entry = {0};
    size_t length = line->length - 1;
    text_addf(&entry, "[{\"outline\":{\"of\":\"%.*s\",\"bytes\":%zu,\"entry\":", CHECKSUM_LENGTH,
              line->data, length);
    journal_line_add_entry(&entry, line->data, length);
    text_add(&entry, "}}");
    add_line(lines, &entry);
    free(entry.data);
}

/* The noted series can be read back from now on, so the oldest need not stay in memory. */
static void place_noted(struct journal *journal, off_t entry_offset) {
    for (size_t i = 0; i < journal->noted.count; i++) {
        struct series *series = journal->noted.at[i].series;
        if (series->count != journal->noted.at[i].count)
            continue; /* first_samples has grown meanwhile */
        series->copies[SERIES_IN_JOURNAL] = journal->noted.at[i].copy;
        series->copies[SERIES_IN_JOURNAL].offset += entry_offset;
        size_t bytes = series->capacity * sizeof(double);
        if (bytes)
            vec_push(&journal->loaded, (struct loaded_series){series, bytes});
        journal->loaded_bytes += bytes;
    }
    journal->noted.count = 0;
    while (journal->loaded_bytes > LOADED_BYTES) {
        const struct loaded_series *oldest = &journal->loaded.at[journal->unloaded++];
        series_unload(oldest->series);
        journal->loaded_bytes -= oldest->bytes;
    }
}

/* Starts after the last complete line, to overwrite what a failed write left. */
bool journal_append(struct journal *journal, struct error *error) {
    assert(journal->length > 0); /* the header comes first */
    if (journal->pending.length + CHECKSUM_LENGTH + sizeof " ]" > MAX_ENTRY_BYTES)
        return error_set_write(error, "%s: an entry is larger than the limit of %d MiB",
                               journal->path, MAX_ENTRY_BYTES >> 20);
    struct text outline = {0}, line = {0};
    add_line(&line, &journal->pending);
    if (line.length > LONG_LINE_BYTES && journal->noted.count)
        add_outline(&outline, &line);
    bool ok = (lseek(journal->fd, journal->length, SEEK_SET) >= 0 &&
               file_write_all(journal->fd, outline.data, outline.length) &&
               file_write_all(journal->fd, line.data, line.length)) ||
              disk_failed(journal->path, error);
    if (ok) {
        place_noted(journal, journal->length + (off_t)outline.length + CHECKSUM_LENGTH + 1);
        journal->length += (off_t)(outline.length + line.length);
        journal->pending.length = 0;
    }
    free(outline.data);
    free(line.data);
    return ok;
}

size_t journal_lacks(const struct point *point) {
    size_t values = 0;
    FOR_EACH_SERIES (field) {
        const struct series *series = field_in(field, point);
        values += series->at || series->copies[SERIES_IN_JOURNAL].source ? 0 : series->count;
    }
    return values;
}

bool journal_catch_up(struct journal *journal, struct error *error) {
    for (size_t values = 0;
         values < BACKLOG_VALUES && journal->caught_up < journal->backlog.count;) {
        struct point *point = journal->backlog.at[journal->caught_up++];
        values += journal_lacks(point);
        journal_note(journal, &point_type, point);
        if (!journal_append(journal, error))
            return false;
    }
    return true;
}

/* A resume needs a task's record only to count the job's deaths while that task ran. */
static bool is_worth_keeping(const struct record_type *type, const void *record) {
    const struct task_record *task = record;
    return type != &task_record_type || task->flying || task->deaths;
}

/* Each record gets its own line, so that a damaged line loses only one. */
static bool write_all(struct journal *journal, const struct results *results, struct error *error) {
    journal->length = dprintf(journal->fd, JOURNAL_HEADER "%d\n", STORE_FORMAT_VERSION);
    bool ok = journal->length > 0 || disk_failed(journal->path, error);
    for (const struct record_type *const *type = results_types; *type; type++) {
        for (size_t i = 0; ok && i < results_count(results, *type); i++) {
            void *record = results_at(results, *type, i);
            if (*type == &point_type && journal_lacks(record)) {
                vec_push(&journal->backlog, record);
            } else if (is_worth_keeping(*type, record)) {
                journal_note(journal, *type, record);
                ok = journal_append(journal, error);
            }
        }
    }
    return ok;
}

static struct journal *journal_new(const char *path, int fd) {
    struct journal *journal = memory_new(1, sizeof *journal);
    journal->path = text_copy(path);
    journal->fd = fd;
    return journal;
}

struct journal *journal_create(const char *path, struct results *results, struct error *error) {
    struct disk_draft draft;
    if (!disk_draft_open(path, &draft, error))
        return NULL;
    struct journal *journal = journal_new(path, fcntl(draft.fd, F_DUPFD_CLOEXEC, 0));
    journal->source = journal_line_source(fcntl(draft.fd, F_DUPFD_CLOEXEC, 0), path, results);
    bool ok = write_all(journal, results, error) && disk_draft_sync(&draft, error) &&
              disk_install(draft.path, path, error);
    disk_draft_close(&draft);
    if (ok)
        return journal;
    journal_close(journal);
    return NULL;
}

struct journal *journal_continue(const char *path, const struct journal_state *state,
                                 struct results *results) {
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    struct journal *journal = journal_new(path, fd);
    journal->source = state->source;
    journal->length = state->bytes;
    for (size_t i = 0; i < results->points.count; i++)
        results->points.at[i]->journalled_summary =
            record_key(&point_summary_type, results->points.at[i]);
    return journal;
}

int journal_fd(const struct journal *journal) {
    return journal->fd;
}

void journal_close(struct journal *journal) {
    if (!journal)
        return;
    if (journal->fd >= 0)
        close(journal->fd);
    free(journal->backlog.at);
    free(journal->loaded.at);
    free(journal->noted.at);
    free(journal->pending.data);
    free(journal->path);
    free(journal);
}
