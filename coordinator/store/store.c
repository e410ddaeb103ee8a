#include "coordinator/store/store.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/records/samples.h"
#include "common/util/file.h"
#include "common/util/hash.h"
#include "common/util/log.h"
#include "coordinator/store/disk.h"
#include "coordinator/store/h5_write.h"
#include "coordinator/store/join.h"
#include "coordinator/store/journal.h"
#include "coordinator/store/load.h"
#include "coordinator/store/parts.h"
#include "coordinator/store/sync_thread.h"

enum {
    MAX_PATH_BYTES = PATH_MAX - 512,
    MAX_DRAFTS = 4,
    SMALL_JOURNAL_BYTES = 1 << 20, /* too quick to rewrite to be worth continuing */
    MAX_JOURNAL_GROWTH = 4         /* the records in it over those that still count */
};

struct store {
    char *path, *folder, *journal_path;
    struct lease *lease;
    struct sync_thread *sync_thread;
    struct journal *journal;
    struct strings closed_parts; /* as of taking the lease, so before anything was read */
};

static bool check_writable(const char *path, const char *target, int access_mode,
                           struct error *error) {
    return access(target, access_mode) == 0 ||
           error_set(error, "%s: cannot be written (%s: %s); name another output with -o", path,
                     target, strerror(errno));
}

/* The longest names beside the output are that of its draft, and some way into its folder. */
static bool check_length(const char *path, struct error *error) {
    char *target = disk_target(path), *folder = path_folder(target);
    char *absolute = path_absolute(target);
    const char *slash = strrchr(target, '/');
    long name_max = pathconf(folder, _PC_NAME_MAX);
    size_t length = strlen(slash ? slash + 1 : target);
    size_t limit = (size_t)(name_max > 0 ? name_max : NAME_MAX) - strlen(DISK_DRAFT_SUFFIX);
    bool ok = (length <= limit ||
               error_set(error,
                         "the output's name has %zu bytes, and the limit there is %zu; name "
                         "another output with -o",
                         length, limit)) &&
              (strlen(absolute) <= MAX_PATH_BYTES ||
               error_set(error,
                         "the output's whole path has %zu bytes, and the limit is %d; name "
                         "another output with -o",
                         strlen(absolute), MAX_PATH_BYTES));
    free(absolute);
    free(folder);
    free(target);
    return ok;
}

static bool check_output_path(const char *path, struct error *error) {
    if (!*path || text_ends_with(path, "/"))
        return error_set(error, "the output \"%s\" is not a file's name; try results.h5", path);
    /* With a trailing slash, access() fails unless the path is a folder. */
    char *target = disk_target(path), *parent = path_folder(target),
         *inside_parent = path_join(parent, "");
    char *folder = disk_beside(path, ""), *inside_folder = path_join(folder, "");
    bool found;
    bool ok = check_length(path, error) && load_has_content(path, &found, error) &&
              check_writable(path, inside_parent, W_OK | X_OK, error) &&
              (!file_exists(path) || check_writable(path, path, W_OK, error)) &&
              (!file_exists(folder) || check_writable(path, inside_folder, W_OK | X_OK, error));
    free(inside_folder);
    free(folder);
    free(inside_parent);
    free(parent);
    free(target);
    return ok;
}

static bool load_output(const char *path, struct results *results, struct error *error) {
    struct error cause = {0};
    return load_file(path, false, results, &cause) ||
           error_set(error, "%s. Nothing was overwritten; name another output with -o",
                     cause.message);
}

bool store_check_output(const char *path, struct error *error) {
    struct results found = {0};
    bool ok = check_output_path(path, error) && load_output(path, &found, error);
    results_free(&found);
    return ok;
}

void store_release(struct store *store) {
    if (!store)
        return;
    sync_thread_stop(store->sync_thread);
    journal_close(store->journal);
    lease_release(store->lease);
    rmdir(store->folder); /* fails unless it is empty */
    strings_free(&store->closed_parts);
    free(store->journal_path);
    free(store->folder);
    free(store->path);
    free(store);
}

static bool make_folder(const struct store *store, struct error *error) {
    if (mkdir(store->folder, 0777) == 0 || errno == EEXIST)
        return true;
    if (errno == ENOSPC || errno == EDQUOT)
        return disk_failed(store->folder, error);
    return error_set(error, "%s: cannot be created: %s; name another output with -o", store->folder,
                     strerror(errno));
}

/* A run wants all of the file's work, so it closes every part. */
static bool find_closed_parts(struct store *store, bool brief, struct error *error) {
    struct strings parts = parts_list(store->path);
    for (size_t i = 0; i < parts.count && (brief || parts_close(store->path, parts.at[i], error));
         i++)
        if (lease_is_free(parts.at[i]))
            strings_add(&store->closed_parts, parts.at[i]);
    strings_free(&parts);
    return !error->status;
}

/* Takes the lease, and starts the thread that renews it. NULL on failure. */
static struct store *acquire(const char *path, bool brief, struct error *error) {
    if (!check_output_path(path, error))
        return NULL;
    struct store *store = memory_new(1, sizeof *store);
    store->path = text_copy(path);
    store->folder = disk_beside(path, "");
    store->journal_path = disk_beside(path, "journal");
    if (make_folder(store, error) &&
        (store->lease = brief ? lease_take_briefly(path, error) : lease_take(path, error)) &&
        (store->sync_thread = sync_thread_start(store->lease, error)) &&
        find_closed_parts(store, brief, error))
        return store;
    store_release(store);
    return NULL;
}

/* Copies instead of renaming, so that a kill at any moment leaves the journal in place. */
static bool keep_damaged_journal(const struct store *store, const char *path, int64_t bytes,
                                 struct error *error) {
    struct hash hash = {""};
    struct disk_draft draft;
    char *journal = disk_beside(path, "journal");
    int fd = open(journal, O_RDONLY | O_CLOEXEC);
    free(journal);
    hash_start_of(fd, bytes, &hash);
    char *aside = text_format("%s.damaged-%.8s", store->journal_path, hash.hex);
    bool ok = disk_draft_open(aside, &draft, error);
    if (ok) {
        ssize_t copied;
        while ((copied = sendfile(draft.fd, fd, NULL, 1 << 30)) > 0)
            continue;
        ok = (copied == 0 || disk_failed(aside, error)) && disk_draft_sync(&draft, error) &&
             disk_install(draft.path, aside, error);
        disk_draft_close(&draft);
    }
    if (ok)
        log_info("the damaged journal is kept as %s", aside);
    if (fd >= 0)
        close(fd);
    free(aside);
    return ok;
}

/* Reads the store's file, or one of its parts. Reads every line of the journal, because a damaged
 * one must not be copied to the next. */
static bool load_owned(const struct store *store, const char *path, struct results *found,
                       struct error *error) {
    struct journal_state state;
    if (!load_output(path, found, error) || !load_journal(path, true, found, &state, error))
        return false;
    load_mark_killed(found);
    load_warn_of_damage(path, &state);
    return !state.damaged_lines || keep_damaged_journal(store, path, state.bytes, error);
}

/* Rewriting a journal takes as long as its series are, so a large one is continued if the last run
 * ended in good order: with both files holding every point. Otherwise the results stay empty. */
static bool continue_journal(struct store *store, struct results *found) {
    struct stat info;
    if (lease_was_taken_over(store->lease) || stat(store->journal_path, &info) != 0 ||
        info.st_size < SMALL_JOURNAL_BYTES)
        return false;
    struct error ignored = {0};
    struct journal_state state;
    bool ok = load_file(store->path, false, found, &ignored);
    size_t points = found->points.count;
    ok = ok && load_journal(store->path, false, found, &state, &ignored) && !state.torn &&
         !state.damaged_lines && !state.lacks_outlines && !load_mark_killed(found) &&
         found->points.count == points && state.records < MAX_JOURNAL_GROWTH * found->by_id.count;
    for (size_t i = 0; ok && i < points; i++)
        ok = !journal_lacks(found->points.at[i]);
    if (!ok || !(store->journal = journal_continue(store->journal_path, &state, found)))
        results_free(found);
    return store->journal != NULL;
}

static bool report_lost_lease(const struct store *store, struct error *error) {
    return error_set_write(error,
                           "%s: this run lost its lease and stops writing: another run took "
                           "the file over, or %s was removed",
                           store->path, store->folder);
}

static bool confirm_lease(const struct store *store, struct error *error) {
    return lease_renew(store->lease) || report_lost_lease(store, error);
}

static bool rewrite_journal(struct store *store, struct results *results, struct error *error) {
    assert(!store->journal); /* the sync thread may be using an open one */
    return confirm_lease(store, error) &&
           (store->journal = journal_create(store->journal_path, results, error)) &&
           journal_catch_up(store->journal, error);
}

static void add_if_present(struct strings *paths, const char *path) {
    bool found;
    char *real = realpath(path, NULL);
    if (real && !strings_has(paths, real) && load_has_content(path, &found, &(struct error){0}) &&
        found)
        strings_add(paths, real);
    free(real);
}

/* The user's additions to the old file stay, and those to the inputs join them. If the user writes
 * to the old file meanwhile, the draft is made again. */
static bool replace_file(const struct store *store, struct results *results,
                         const struct strings *inputs, struct error *error) {
    struct strings originals = {0};
    add_if_present(&originals, store->path);
    for (size_t i = 0; i < inputs->count; i++)
        add_if_present(&originals, inputs->at[i]);
    for (size_t i = 0; i < results->points.count; i++)
        samples_summarize(results->points.at[i]);
    bool ok = true, again = true;
    struct disk_draft draft;
    for (int drafts = 1; ok && again && (ok = disk_draft_open(store->path, &draft, error));
         drafts++) {
        struct stat before = disk_state(store->path);
        ok = h5_write(&draft, results, &originals, error) && disk_draft_sync(&draft, error) &&
             confirm_lease(store, error);
        bool edited = ok && disk_was_edited(store->path, &before);
        again = edited && drafts < MAX_DRAFTS;
        if (edited && !again)
            log_warning("%s: another program keeps writing to it; its latest changes are lost",
                        store->path);
        ok = ok && (again || disk_install(draft.path, store->path, error));
        disk_draft_close(&draft);
    }
    strings_free(&originals);
    return ok;
}

struct store *store_hold(const char *path, struct error *error) {
    return acquire(path, true, error);
}

static bool check_covered(const struct store *store, const char *path,
                          const struct results *results, struct error *error) {
    struct results found = {0};
    bool ok = load_owned(store, path, &found, error) &&
              (join_covers(results, &found) ||
               error_set(error,
                         "%s: holds other results, which would be lost; name it among the inputs "
                         "too, or name another output with -o",
                         store->path));
    results_free(&found);
    return ok;
}

bool store_replace(struct store *store, struct results *results, const struct strings *inputs,
                   struct error *error) {
    const struct strings *parts = &store->closed_parts;
    bool ok = check_covered(store, store->path, results, error);
    for (size_t i = 0; ok && i < parts->count; i++)
        ok = check_covered(store, parts->at[i], results, error);
    /* Readers apply the journal after the file, so an old journal would undo newer records. And
     * only a journal can keep the parts' records of which points were running at a kill. */
    bool journalled = parts->count || file_exists(store->journal_path);
    ok = ok && (!journalled || rewrite_journal(store, results, error)) &&
         replace_file(store, results, inputs, error);
    journal_close(store->journal);
    store->journal = NULL;
    for (size_t i = 0; ok && i < parts->count; i++)
        parts_remove(parts->at[i]);
    return ok;
}

bool store_write(const char *path, struct results *results, const struct strings *inputs,
                 struct error *error) {
    struct store *store = store_hold(path, error);
    bool ok = store && store_replace(store, results, inputs, error);
    store_release(store);
    return ok;
}

static bool gather_parts(struct store *store, struct error *error) {
    if (!store->closed_parts.count)
        return true;
    struct results all = {0};
    bool ok = store_read_quietly(store->path, &all, error);
    load_mark_killed(&all);
    ok = ok && store_replace(store, &all, &(struct strings){0}, error);
    results_free(&all);
    return ok;
}

struct store *store_open(const char *path, struct results *results, struct error *error) {
    assert(!results->by_id.count);
    struct store *store = acquire(path, false, error);
    if (store && gather_parts(store, error) &&
        (continue_journal(store, results) ||
         (load_owned(store, path, results, error) && rewrite_journal(store, results, error))))
        return store;
    store_release(store);
    return NULL;
}

void store_note(struct store *store, const struct record_type *type, void *record) {
    journal_note(store->journal, type, record);
}

void store_note_summaries(struct store *store, const struct curve *curve) {
    for (size_t i = 0; i < curve->points.count; i++) {
        struct point *point = curve->points.at[i];
        if (!journal_lacks(point) &&
            point->journalled_summary != record_key(&point_summary_type, point))
            journal_note(store->journal, &point_summary_type, point);
    }
}

bool store_commit(struct store *store, struct error *error) {
    if (store->sync_thread->lost_lease)
        return report_lost_lease(store, error);
    if (journal_has_pending(store->journal)) {
        if (!journal_append(store->journal, error))
            return false;
        store->sync_thread->unsynced_fd = journal_fd(store->journal);
    }
    errno = store->sync_thread->sync_errno;
    return !errno || disk_failed(store->journal_path, error);
}

bool store_catch_up(struct store *store, struct error *error) {
    return store_commit(store, error) && journal_catch_up(store->journal, error);
}

bool store_install(struct store *store, const char *from, struct error *error) {
    return confirm_lease(store, error) && disk_install(from, store->path, error);
}

/* Leaves a file alone that lacks nothing. It may have been refreshed since it was opened, and its
 * series are far quicker to read than the journal's. */
static bool update_file(const struct store *store, struct results *results, struct error *error) {
    struct results stored = {0};
    bool ok = load_output(store->path, &stored, error);
    if (ok && (!stored.by_id.count || join_has_news(results, &stored))) {
        for (size_t i = 0; i < results->points.count; i++) {
            struct point *point = results->points.at[i];
            const struct point *copy = results_find(&stored, &point_type, point->id);
            if (copy)
                results_share_copies(point, copy, SERIES_IN_FILE);
        }
        results_move_sources(results, &stored);
        results_free(&stored);
        ok = replace_file(store, results, &(struct strings){0}, error);
    }
    results_free(&stored);
    return ok;
}

/* A journal that was removed can still be read while it is open, but not on every file system. */
static void drop_lost_series(struct results *results) {
    for (size_t i = 0; i < results->points.count; i++) {
        FOR_EACH_SERIES (field) {
            struct series *series = field_in(field, results->points.at[i]);
            struct series values = series_read(series);
            if (!values.count && !series->at)
                *series = (struct series){0};
            free(values.at);
        }
    }
}

/* If the lease went with its folder, and no other run has begun, the results would be lost. */
static void rescue(const struct store *store, struct results *results) {
    if (file_exists(store->journal_path) &&
        !disk_is_same_file(store->journal_path, journal_fd(store->journal)))
        return;
    struct error error = {0};
    drop_lost_series(results);
    parts_restore_folder(store->path);
    if (store_write(store->path, results, &(struct strings){0}, &error))
        log_info("%s was removed, so the results so far were written to %s", store->folder,
                 store->path);
    else
        log_warning("the results so far could not be saved: %s", error.message);
}

bool store_close(struct store *store, struct results *results, struct error *error) {
    bool ok = confirm_lease(store, error);
    if (ok) {
        /* Each step is worth trying even if the one before has failed. */
        ok = store_commit(store, error);
        ok = (fdatasync(journal_fd(store->journal)) == 0 ||
              disk_failed(store->journal_path, error)) &&
             ok;
        ok = (!results || update_file(store, results, error)) && ok;
    }
    if (results && !lease_renew(store->lease))
        rescue(store, results);
    store_release(store);
    return ok;
}
