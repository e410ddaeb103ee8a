#include "coordinator/store/load.h"

#include <errno.h>
#include <sys/stat.h>

#include "common/util/file.h"
#include "common/util/log.h"
#include "coordinator/store/disk.h"
#include "coordinator/store/h5.h"
#include "coordinator/store/join.h"
#include "coordinator/store/journal.h"
#include "coordinator/store/lease.h"
#include "coordinator/store/store.h"

bool load_has_content(const char *path, bool *found, struct error *error) {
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

bool load_file(const char *path, struct results *results, struct error *error) {
    bool found;
    struct error cause = {0};
    if (!load_has_content(path, &found, error))
        return false;
    if (!found || h5_read(path, results, &cause))
        return true;
    return error_set(error, "%s%s", cause.message,
                     has_journal(path) ? "; move it away, and its journal is used instead" : "");
}

bool load_journal(const char *path, struct results *results, bool *damaged, struct error *error) {
    char *journal = disk_beside(path, "journal");
    struct journal_damage damage = {0};
    bool found;
    bool ok = load_has_content(journal, &found, error) &&
              (!found || journal_read(journal, results, &damage, error));
    *damaged = damage.lines > 0;
    if (ok && *damaged)
        log_warning("%s:%zu: damaged record skipped (%zu damaged line%s in all); the rest is used, "
                    "and a resume measures again what is missing",
                    journal, damage.first_line, damage.lines, damage.lines == 1 ? "" : "s");
    free(journal);
    return ok;
}

void load_mark_killed(struct results *results) {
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
    if (!load_has_content(path, &found, error))
        return false;
    return found || has_journal(path) ||
           error_set(error, "%s: %s, and there is no journal in %s.d", path,
                     file_exists(path) ? "is empty" : "no such file", path);
}

bool store_read(const char *path, struct results *results, struct error *error) {
    struct results own = {0};
    /* Asked before and after, since a run may end or start while this reads. */
    bool was_owned = is_owned(path), damaged;
    bool ok = (was_owned || check_present(path, error)) && load_file(path, &own, error) &&
              load_journal(path, &own, &damaged, error);
    if (ok && !was_owned && !is_owned(path))
        load_mark_killed(&own);
    if (ok)
        join_results(results, &own);
    results_free(&own);
    return ok;
}
