#include "coordinator/store/store.h"

#include <assert.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/util/file.h"
#include "common/util/hash.h"
#include "common/util/log.h"
#include "coordinator/store/disk.h"
#include "coordinator/store/h5_read.h"
#include "coordinator/store/h5_write.h"
#include "coordinator/store/join.h"
#include "coordinator/store/journal.h"
#include "coordinator/store/sync_thread.h"

/* Refuses anything but a regular file, because reading a pipe or a device may never end. */
static bool has_content(const char *path, bool *found, struct error *error) {
    struct stat info;
    *found = false;
    if (stat(path, &info) != 0)
        return errno == ENOENT || errno == ENOTDIR ||
               error_set(error, "%s: cannot be read: %s", path, strerror(errno));
    *found = info.st_size > 0;
    return S_ISREG(info.st_mode) ||
           error_set(error, "%s: is %s; name a result file, such as results.h5", path,
                     S_ISDIR(info.st_mode) ? "a folder" : "not a plain file");
}

static bool has_journal(const char *path) {
    char *journal = disk_beside(path, "journal");
    bool found = file_exists(journal);
    free(journal);
    return found;
}

/* Reads the HDF5 file, which may be absent or empty, into empty results. */
static bool load_file(const char *path, struct results *results, struct error *error) {
    bool found;
    struct error cause = {0};
    if (!has_content(path, &found, error))
        return false;
    if (!found || h5_read(path, results, &cause))
        return true;
    return error_set(error, "%s%s", cause.message,
                     has_journal(path) ? "; move it away to use its journal instead" : "");
}

static bool read_journal(const char *journal, struct results *results,
                         struct journal_damage *damage, struct error *error) {
    FILE *file = fopen(journal, "rbe");
    if (!file)
        return error_set(error, "%s: cannot be read: %s", journal, strerror(errno));
    bool ok = journal_read(file, results, damage, error) || error_wrap(error, "%s", journal);
    fclose(file);
    return ok;
}

/* Applies the result file's journal, if it has one, and warns of damage. */
static bool load_journal(const char *path, struct results *results, bool *damaged,
                         struct error *error) {
    char *journal = disk_beside(path, "journal");
    struct journal_damage damage = {0};
    bool found;
    bool ok = has_content(journal, &found, error) &&
              (!found || read_journal(journal, results, &damage, error));
    *damaged = damage.lines > 0;
    if (ok && *damaged)
        log_warning("%s:%zu: damaged record skipped (%zu damaged line%s in all); the rest is used, "
                    "and a resume measures the missing points",
                    journal, damage.first_line, damage.lines, text_plural(damage.lines));
    free(journal);
    return ok;
}

static void mark_killed(struct results *results) {
    for (size_t i = 0; i < results->runs.count; i++)
        if (results->runs.at[i]->outcome == RUN_RUNNING)
            results->runs.at[i]->outcome = RUN_KILLED;
}

char *store_owner(const char *path) {
    return lease_live_owner(path);
}

static bool is_owned(const char *path) {
    char *owner = store_owner(path);
    bool owned = owner != NULL;
    free(owner);
    return owned;
}

static bool check_present(const char *path, struct error *error) {
    bool found;
    if (!has_content(path, &found, error))
        return false;
    return found || has_journal(path) ||
           error_set(error, "%s: %s, and there is no journal in %s.d", path,
                     file_exists(path) ? "is empty" : "no such file", path);
}

bool store_read(const char *path, struct results *results, struct error *error) {
    struct results found = {0};
    /* The lease is checked before and after reading, because a run may start or end meanwhile. */
    bool was_owned = is_owned(path), damaged;
    bool ok = (was_owned || check_present(path, error)) && load_file(path, &found, error) &&
              load_journal(path, &found, &damaged, error);
    if (ok && !was_owned && !is_owned(path))
        mark_killed(&found);
    if (ok)
        join_results(results, &found);
    results_free(&found);
    return ok;
}

struct store {
    char *path, *folder, *journal_path;
    struct lease *lease;
    struct sync_thread *sync_thread;
    struct journal *journal;
};

static bool check_writable(const char *path, const char *target, int access_mode,
                           struct error *error) {
    return access(target, access_mode) == 0 ||
           error_set(error, "%s: cannot be written (%s: %s); name another output with -o", path,
                     target, strerror(errno));
}

static bool check_output_path(const char *path, struct error *error) {
    if (!*path || text_ends_with(path, "/"))
        return error_set(error, "the output \"%s\" is not a file's name; try results.h5", path);
    /* With a trailing slash, access() fails unless the path is a folder. */
    char *parent = path_folder(path), *inside_parent = path_join(parent, "");
    char *folder = disk_beside(path, ""), *inside_folder = path_join(folder, "");
    bool found;
    bool ok = has_content(path, &found, error) &&
              check_writable(path, inside_parent, W_OK | X_OK, error) &&
              (!file_exists(path) || check_writable(path, path, W_OK, error)) &&
              (!file_exists(folder) || check_writable(path, inside_folder, W_OK | X_OK, error));
    free(inside_folder);
    free(folder);
    free(inside_parent);
    free(parent);
    return ok;
}

static bool load_output(const char *path, struct results *results, struct error *error) {
    struct error cause = {0};
    return load_file(path, results, &cause) ||
           error_set(error, "%s. Nothing was overwritten; name another output with -o",
                     cause.message);
}

bool store_check_output(const char *path, struct error *error) {
    struct results found = {0};
    bool ok = check_output_path(path, error) && load_output(path, &found, error);
    results_free(&found);
    return ok;
}

static void store_free(struct store *store) {
    sync_thread_stop(store->sync_thread);
    journal_close(store->journal);
    lease_release(store->lease);
    rmdir(store->folder); /* fails unless it is empty */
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

/* Takes the lease, and starts the thread that renews it. NULL on failure. */
static struct store *acquire(const char *path, struct error *error) {
    if (!check_output_path(path, error))
        return NULL;
    struct store *store = memory_new(1, sizeof *store);
    store->path = text_copy(path);
    store->folder = disk_beside(path, "");
    store->journal_path = disk_beside(path, "journal");
    if (make_folder(store, error) && (store->lease = lease_take(path, error)) &&
        (store->sync_thread = sync_thread_start(store->lease, error)))
        return store;
    store_free(store);
    return NULL;
}

/* Copies instead of renaming, so that a kill at any moment leaves the journal in place. */
static bool keep_damaged_journal(const struct store *store, struct error *error) {
    struct text bytes = {0};
    bool ok = file_read(store->journal_path, SIZE_MAX, &bytes, error);
    char *aside = text_format("%s.damaged-%.8s", store->journal_path,
                              hash_bytes(bytes.data, bytes.length).hex);
    ok = ok && file_replace(aside, bytes.data, bytes.length, error);
    if (ok)
        log_info("the damaged journal is kept as %s", aside);
    free(aside);
    free(bytes.data);
    return ok;
}

static bool load_owned(const struct store *store, struct results *found, struct error *error) {
    bool damaged;
    bool ok = load_output(store->path, found, error) &&
              load_journal(store->path, found, &damaged, error) &&
              (!damaged || keep_damaged_journal(store, error));
    mark_killed(found);
    return ok;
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

static bool rewrite_journal(struct store *store, const struct results *results,
                            struct error *error) {
    assert(!store->journal); /* the sync thread may be using an open one */
    return confirm_lease(store, error) &&
           (store->journal = journal_create(store->journal_path, results, error));
}

static bool replace_file(const struct store *store, const struct results *results,
                         struct error *error) {
    struct text image = {0};
    bool ok = (h5_build(results, &image, error) || error_wrap(error, "%s", store->path)) &&
              confirm_lease(store, error) &&
              file_replace(store->path, image.data, image.length, error);
    free(image.data);
    return ok;
}

struct store *store_open(const char *path, struct results *results, struct error *error) {
    struct store *store = acquire(path, error);
    if (!store)
        return NULL;
    struct results found = {0};
    bool ok = load_owned(store, &found, error);
    join_results(results, &found);
    if (ok && rewrite_journal(store, results, error))
        return store;
    store_free(store);
    return NULL;
}

bool store_write(const char *path, const struct results *results, struct error *error) {
    struct store *store = acquire(path, error);
    if (!store)
        return false;
    struct results found = {0};
    bool ok = load_owned(store, &found, error) &&
              (join_covers(results, &found) ||
               error_set(error,
                         "%s: holds other results, which would be lost; name it among the inputs "
                         "too, or name another output with -o",
                         path));
    results_free(&found);
    /* Readers apply the journal after the file, so an old journal would undo newer records. */
    ok = ok && (!file_exists(store->journal_path) || rewrite_journal(store, results, error)) &&
         replace_file(store, results, error);
    store_free(store);
    return ok;
}

void store_note(struct store *store, const struct record_type *type, const void *record) {
    journal_note(store->journal, type, record);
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

bool store_close(struct store *store, const struct results *results, struct error *error) {
    bool ok = confirm_lease(store, error);
    if (ok) {
        /* Each step is worth trying even if the one before has failed. */
        ok = store_commit(store, error);
        ok = (fdatasync(journal_fd(store->journal)) == 0 ||
              disk_failed(store->journal_path, error)) &&
             ok;
        ok = (!results || replace_file(store, results, error)) && ok;
    }
    store_free(store);
    return ok;
}
