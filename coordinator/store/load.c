#include "coordinator/store/load.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "common/util/file.h"
#include "common/util/log.h"
#include "coordinator/store/disk.h"
#include "coordinator/store/h5_read.h"
#include "coordinator/store/join.h"
#include "coordinator/store/latest_parts.h"
#include "coordinator/store/lease.h"
#include "coordinator/store/missing.h"
#include "coordinator/store/parts.h"
#include "coordinator/store/store.h"

enum {
    MAX_SOURCES = 512 /* about 70 result files; a process may only have so many open */
};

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

bool load_file(const char *path, bool thorough, struct results *results, struct error *error) {
    bool found;
    struct error cause = {0};
    if (!load_has_content(path, &found, error))
        return false;
    if (!found || h5_read(path, thorough, results, &cause))
        return true;
    return error_set(error, "%s%s", cause.message,
                     has_journal(path) ? "; move it away to use its journal instead" : "");
}

static bool read_journal(const char *journal, bool thorough, struct results *results,
                         struct journal_state *state, struct error *error) {
    int fd = open(journal, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_set(error, "%s: cannot be read: %s", journal, strerror(errno));
    return journal_read(fd, journal, thorough, results, state, error) ||
           error_wrap(error, "%s", journal);
}

bool load_journal(const char *path, bool thorough, struct results *results,
                  struct journal_state *state, struct error *error) {
    char *journal = disk_beside(path, "journal");
    *state = (struct journal_state){0};
    bool found;
    bool ok = load_has_content(journal, &found, error) &&
              (!found || read_journal(journal, thorough, results, state, error));
    free(journal);
    return ok;
}

void load_warn_of_damage(const char *path, const struct journal_state *state) {
    char *journal = disk_beside(path, "journal");
    if (state->damaged_lines)
        log_warning("%s:%zu: damaged record skipped (%zu damaged line%s in all); the rest is used, "
                    "and a resume measures the missing points",
                    journal, state->first_damaged_line, state->damaged_lines,
                    text_plural(state->damaged_lines));
    free(journal);
}

size_t load_mark_killed(struct results *results) {
    size_t killed = 0;
    for (size_t i = 0; i < results->runs.count; i++) {
        if (results->runs.at[i]->outcome == RUN_RUNNING) {
            results->runs.at[i]->outcome = RUN_KILLED;
            killed++;
        }
    }
    return killed;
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

bool store_has_records_beside(const char *path) {
    struct strings parts = parts_list(path);
    struct submission submission = submission_read(path);
    bool found = parts.count || submission.parts || has_journal(path);
    submission_free(&submission);
    strings_free(&parts);
    return found;
}

bool store_check_present(const char *path, struct error *error) {
    bool found, beside = store_has_records_beside(path);
    if (!load_has_content(path, &found, error))
        return false;
    return found || beside || is_owned(path) ||
           error_set(error, "%s: %s, and there is no journal in %s.d", path,
                     file_exists(path) ? "is empty" : "no such file", path);
}

/* Needs empty results. `sources` says how many the reader has open already. */
static bool read_both(const char *path, bool thorough, size_t sources, struct results *found,
                      struct error *error) {
    struct journal_state state;
    /* The lease is checked before and after reading, because a run may start or end meanwhile. */
    bool was_owned = is_owned(path);
    bool ok = load_file(path, thorough, found, error) &&
              load_journal(path, thorough, found, &state, error) &&
              (sources < MAX_SOURCES || results_load_series(found, error) ||
               error_wrap(error, "%s: is damaged", path));
    if (ok && !was_owned && !is_owned(path))
        load_mark_killed(found);
    if (ok)
        load_warn_of_damage(path, &state);
    return ok;
}

static bool read_parts(const char *path, bool thorough, size_t sources, struct results *results,
                       struct error *error) {
    struct strings parts = parts_list(path);
    bool ok = true;
    for (size_t i = 0; ok && i < parts.count; i++) {
        struct results found = {0};
        struct error cause = {0};
        if (read_both(parts.at[i], thorough, sources + results->sources.count, &found, &cause))
            join_later_results(results, &found);
        else if (parts_has(parts.at[i]))
            ok = error_set(error, "%s", cause.message);
        results_free(&found);
    }
    strings_free(&parts);
    return ok;
}

static bool read_whole(const char *path, bool thorough, struct results *results,
                       struct error *error) {
    struct results parts = {0}, found = {0};
    size_t sources = results->sources.count;
    bool ok = read_parts(path, thorough, sources, &parts, error) &&
              read_both(path, thorough, sources + parts.sources.count, &found, error);
    if (ok) {
        join_later_results(&found, &parts);
        latest_parts_order_curves(&found);
        missing_describe(path, &found, &found.missing);
        join_results(results, &found);
    }
    results_free(&found);
    results_free(&parts);
    return ok;
}

bool store_read(const char *path, struct results *results, struct error *error) {
    size_t known = results->missing.count;
    bool ok = store_check_present(path, error) && read_whole(path, false, results, error);
    for (size_t i = known; i < results->missing.count; i++)
        log_warning("%s is incomplete: %s", path, results->missing.at[i]);
    return ok;
}

bool store_read_thoroughly(const char *path, struct results *results, struct error *error) {
    return store_check_present(path, error) && read_whole(path, true, results, error);
}

bool store_read_quietly(const char *path, struct results *results, struct error *error) {
    return read_whole(path, false, results, error);
}
