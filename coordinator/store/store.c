#include "coordinator/store/store.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/util/file.h"
#include "common/util/hash.h"
#include "common/util/log.h"
#include "coordinator/store/disk.h"
#include "coordinator/store/h5.h"
#include "coordinator/store/join.h"
#include "coordinator/store/journal.h"
#include "coordinator/store/load.h"
#include "coordinator/store/sync_thread.h"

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

static bool check_place(const char *path, struct error *error) {
    if (!*path || text_ends_with(path, "/"))
        return error_set(error, "the output \"%s\" is not a file's name; try results.h5", path);
    /* The slashes make anything but a folder fail. */
    char *parent = path_folder(path), *inside = path_join(parent, "");
    char *beside = disk_beside(path, ""), *inside_beside = path_join(beside, "");
    bool found;
    bool ok = load_has_content(path, &found, error) &&
              check_writable(path, inside, W_OK | X_OK, error) &&
              (!file_exists(path) || check_writable(path, path, W_OK, error)) &&
              (!file_exists(beside) || check_writable(path, inside_beside, W_OK | X_OK, error));
    free(inside_beside);
    free(beside);
    free(inside);
    free(parent);
    return ok;
}

static bool load_output(const char *path, struct results *results, struct error *error) {
    struct error cause = {0};
    return load_file(path, results, &cause) ||
           error_set(error, "%s; nothing was overwritten: -o names another output", cause.message);
}

bool store_check_output(const char *path, struct error *error) {
    struct results found = {0};
    bool ok = check_place(path, error) && load_output(path, &found, error);
    results_free(&found);
    return ok;
}

static void store_free(struct store *store) {
    sync_thread_stop(store->sync_thread);
    journal_close(store->journal);
    lease_release(store->lease);
    rmdir(store->folder); /* only if nothing was put there */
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

/* Takes the lease and keeps it alive. NULL on failure. */
static struct store *own(const char *path, struct error *error) {
    if (!check_place(path, error))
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

/* A copy, so that the journal is there whenever this process is killed. */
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
    load_mark_killed(found);
    return ok;
}

static bool report_lost_lease(const struct store *store, struct error *error) {
    return error_set_write(error,
                           "%s: its lease is gone: another run took the file over, or %s was "
                           "removed; this run stops writing",
                           store->path, store->folder);
}

static bool confirm_lease(const struct store *store, struct error *error) {
    return lease_renew(store->lease) || report_lost_lease(store, error);
}

static bool rewrite_journal(struct store *store, const struct results *results,
                            struct error *error) {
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
    struct store *store = own(path, error);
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
    struct store *store = own(path, error);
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
    /* A journal is read over the file, so an old one would bring back old states. */
    ok = ok && (!file_exists(store->journal_path) || rewrite_journal(store, results, error)) &&
         replace_file(store, results, error);
    store_free(store);
    return ok;
}

void store_note(struct store *store, const struct record_type *type, const void *record) {
    journal_note(store->journal, type, record);
}

bool store_commit(struct store *store, struct error *error) {
    if (sync_thread_lost_lease(store->sync_thread))
        return report_lost_lease(store, error);
    if (store->journal->entry.length) {
        if (!journal_append(store->journal, error))
            return false;
        sync_thread_want_sync(store->sync_thread, store->journal->fd);
    }
    errno = sync_thread_sync_errno(store->sync_thread);
    return !errno || disk_failed(store->journal_path, error);
}

bool store_close(struct store *store, const struct results *results, struct error *error) {
    bool ok = confirm_lease(store, error);
    if (ok) {
        /* Each step is worth trying even if the one before has failed. */
        ok = store_commit(store, error);
        ok = (fdatasync(store->journal->fd) == 0 || disk_failed(store->journal_path, error)) && ok;
        ok = (!results || replace_file(store, results, error)) && ok;
    }
    store_free(store);
    return ok;
}
