#include "coordinator/aggregate/read/inputs.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <sys/stat.h>

#include "common/util/file.h"
#include "common/util/log.h"
#include "coordinator/aggregate/read/archive.h"
#include "coordinator/aggregate/read/csv_file.h"
#include "coordinator/aggregate/read/result_files.h"
#include "coordinator/store/disk.h"
#include "coordinator/store/store.h"

enum {
    MAX_OPEN_ZIPS = 100 /* further ones are opened again for each member */
};

enum source_kind {
    SOURCE_CSV,
    SOURCE_ZIP,
    SOURCE_RESULTS
};

struct source {
    enum source_kind kind;
    char *name; /* the path, and in a zip the member's after it */
    const char *path;
    zip_t *zip;
    zip_uint64_t index;
    bool excluded;
};

struct sources {
    VEC(struct source) list;
    VEC(zip_t *) zips;
};

static bool list_zip(struct sources *sources, const char *path, size_t bytes, struct error *error) {
    zip_t *zip = archive_open(path, error);
    if (!zip)
        return false;
    struct members members = {0};
    bool ok = archive_list(zip, path, bytes, &members, error);
    bool stays_open = sources->zips.count < MAX_OPEN_ZIPS;
    for (size_t i = 0; i < members.count; i++)
        vec_push(&sources->list,
                 (struct source){SOURCE_ZIP, text_format("%s/%s", path, members.at[i].name), path,
                                 stays_open ? zip : NULL, members.at[i].index, false});
    free(members.at);
    if (stays_open)
        vec_push(&sources->zips, zip);
    else
        zip_discard(zip);
    return ok;
}

/* A pipe can be read only once, so only a regular file is looked into. */
static enum source_kind kind_of(const char *path, bool regular) {
    char magic[5] = "", *journal_folder = disk_beside(path, "");
    FILE *file = regular ? fopen(path, "rbe") : NULL;
    if (file) {
        magic[fread(magic, 1, sizeof magic - 1, file)] = '\0';
        fclose(file);
    }
    bool journalled = !*magic && file_exists(journal_folder);
    free(journal_folder);
    if (text_equal(magic, "PK\3\4") || text_equal(magic, "PK\5\6"))
        return SOURCE_ZIP;
    bool hdf5 = text_equal(magic, "\x89HDF") || fnmatch("*.h5", path, FNM_CASEFOLD) == 0;
    return hdf5 || journalled ? SOURCE_RESULTS : SOURCE_CSV;
}

static bool list_path(struct sources *sources, const char *path, struct error *error) {
    struct stat info = {0};
    if (stat(path, &info) == 0 && S_ISDIR(info.st_mode))
        return error_set(error, "%s: is a folder; name the files in it", path);
    enum source_kind kind = kind_of(path, S_ISREG(info.st_mode));
    if (kind == SOURCE_ZIP)
        return list_zip(sources, path, (size_t)info.st_size, error);
    vec_push(&sources->list, (struct source){.kind = kind, .name = text_copy(path), .path = path});
    return true;
}

static int by_name(const void *left, const void *right) {
    const struct source *a = left, *b = right;
    int order = strcmp(basename(a->name), basename(b->name));
    return order ? order : strcmp(a->name, b->name);
}

static bool exclude_one(struct sources *sources, const char *word, struct error *error) {
    char *end;
    unsigned long position = strtoul(word, &end, 10);
    bool found = false;
    for (size_t i = 0; i < sources->list.count; i++) {
        struct source *source = &sources->list.at[i];
        bool named =
            fnmatch(word, source->name, 0) == 0 || fnmatch(word, basename(source->name), 0) == 0;
        if (*end ? named : position == i) {
            log_info("%s: excluded", source->name);
            found = source->excluded = true;
        }
    }
    return found || error_set(error,
                              "--exclude %s: no such file; give a name, or a position from 0 "
                              "to %zu among the files in the order of their names",
                              word, sources->list.count - 1);
}

static bool read_file(struct loader *loader, const char *path, struct error *error) {
    FILE *file = fopen(path, "rbe");
    if (!file)
        return error_set(error, "%s: cannot be read: %s", path, strerror(errno));
    bool ok = csv_file_read(loader, path, file, error);
    fclose(file);
    return ok;
}

static bool read_member(struct loader *loader, const struct source *source, struct error *error) {
    zip_t *zip = source->zip ? source->zip : archive_open(source->path, error);
    bool ok = zip && archive_read(zip, source->index, source->name, loader, error);
    if (zip && !source->zip)
        zip_discard(zip);
    return ok;
}

/* Result files are read together, since a curve's baseline may be in another. */
static bool read_all(struct loader *loader, const struct sources *sources, struct error *error) {
    struct results results = {0};
    const char *results_name = NULL;
    bool ok = true;
    for (size_t i = 0; ok && i < sources->list.count; i++) {
        const struct source *source = &sources->list.at[i];
        if (source->excluded)
            continue;
        if (source->kind == SOURCE_RESULTS) {
            results_name = results_name ? "the result files" : source->path;
            ok = store_read(source->path, &results, error);
        } else {
            ok = source->kind == SOURCE_ZIP ? read_member(loader, source, error)
                                            : read_file(loader, source->path, error);
        }
    }
    ok = ok && (!results_name || result_files_read(loader, results_name, &results, error));
    results_free(&results);
    return ok;
}

bool inputs_read(struct loader *loader, const struct strings *paths, const struct strings *exclude,
                 struct error *error) {
    struct sources sources = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < paths->count; i++)
        ok = list_path(&sources, paths->at[i], error);
    if (sources.list.count) {
        qsort(sources.list.at, sources.list.count, sizeof *sources.list.at, by_name);
        for (size_t i = 0; ok && i < exclude->count; i++)
            ok = exclude_one(&sources, exclude->at[i], error);
    }
    ok = ok && read_all(loader, &sources, error);
    for (size_t i = 0; i < sources.list.count; i++)
        free(sources.list.at[i].name);
    for (size_t i = 0; i < sources.zips.count; i++)
        zip_discard(sources.zips.at[i]);
    free(sources.list.at);
    free(sources.zips.at);
    return ok;
}
