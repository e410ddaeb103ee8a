#include "coordinator/aggregate/read/inputs.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <sys/stat.h>
#include <zip.h>

#include "common/util/file.h"
#include "common/util/log.h"
#include "coordinator/aggregate/read/csv_file.h"
#include "coordinator/aggregate/read/result_files.h"
#include "coordinator/store/disk.h"
#include "coordinator/store/store.h"

enum {
    /* Reports compress 3 to 30 times, and a zip bomb about 1,000 times. */
    MAX_EXPANSION = 200,
    ALWAYS_ALLOWED_MIB = 64,
    MAX_MEMBERS = 100000,
    MAX_OPEN_ZIPS = 100 /* further ones are opened again for each member */
};

enum source_kind {
    SOURCE_CSV,
    SOURCE_ZIP,
    SOURCE_RESULTS
};

struct source {
    enum source_kind kind;
    char *name; /* PATH, or PATH/MEMBER in a zip */
    const char *path;
    zip_t *zip; /* NULL if it did not stay open */
    zip_uint64_t index, size;
    bool excluded;
};

struct sources {
    VEC(struct source) list;
    VEC(zip_t *) zips;
};

static zip_t *open_zip(const char *path, struct error *error) {
    int code = 0;
    zip_t *zip = zip_open(path, ZIP_RDONLY, &code);
    if (!zip) {
        zip_error_t reason;
        zip_error_init_with_code(&reason, code);
        error_set(error, "%s: cannot be read as a zip (%s); is it cut short?", path,
                  zip_error_strerror(&reason));
        zip_error_fini(&reason);
    }
    return zip;
}

static bool is_csv(const char *name) {
    /* macOS adds a file of attributes for each one that it packs. */
    return fnmatch("*.[ct]sv", name, FNM_CASEFOLD) == 0 && !text_starts_with(name, "__MACOSX/");
}

static bool list_members(struct sources *sources, zip_t *zip, const char *path, size_t zip_bytes,
                         struct error *error) {
    if (zip_name_locate(zip, "[Content_Types].xml", 0) >= 0) {
        log_warning("%s: skipped: it is a workbook; save its sheet as CSV", path);
        return true;
    }
    zip_int64_t count = zip_get_num_entries(zip, 0);
    if (count > MAX_MEMBERS)
        return error_set(error, "%s: holds more than the limit of %d files", path, MAX_MEMBERS);
    double expanded = 0;
    size_t listed = sources->list.count;
    for (zip_int64_t i = 0; i < count; i++) {
        zip_stat_t info;
        if (zip_stat_index(zip, (zip_uint64_t)i, 0, &info) != 0)
            return error_set(error, "%s: %s", path, zip_strerror(zip));
        if (is_csv(info.name)) {
            expanded += (double)info.size;
            vec_push(&sources->list,
                     (struct source){SOURCE_ZIP, text_format("%s/%s", path, info.name), path,
                                     sources->zips.count < MAX_OPEN_ZIPS ? zip : NULL, info.index,
                                     info.size, false});
        } else if (!text_ends_with(info.name, "/")) {
            log_warning("%s/%s: skipped: it is not a CSV", path, info.name);
        }
    }
    if (sources->list.count == listed)
        log_warning("%s: skipped: it holds no CSV", path);
    if (expanded > ALWAYS_ALLOWED_MIB * 0x1p20 && expanded > MAX_EXPANSION * (double)zip_bytes)
        return error_set(error,
                         "%s: expands to %.0f MiB, past the limit of %d times its size; if "
                         "you trust it, unpack it first",
                         path, expanded / 0x1p20, MAX_EXPANSION);
    return true;
}

static bool list_zip(struct sources *sources, const char *path, size_t bytes, struct error *error) {
    zip_t *zip = open_zip(path, error);
    bool ok = zip && list_members(sources, zip, path, bytes, error);
    if (ok && sources->zips.count < MAX_OPEN_ZIPS)
        vec_push(&sources->zips, zip);
    else if (zip)
        zip_discard(zip);
    return ok;
}

/* A pipe can be read only once, so only a regular file is checked for a signature. */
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

struct member_stream {
    zip_file_t *file;
    zip_uint64_t left; /* of the size that the zip states, against which the limit was checked */
    struct error *error;
};

static ssize_t inflate_member(void *context, char *buffer, size_t size) {
    struct member_stream *stream = context;
    zip_int64_t got = zip_fread(stream->file, buffer, size);
    if (got >= 0 && (zip_uint64_t)got <= stream->left) {
        stream->left -= (zip_uint64_t)got;
        return (ssize_t)got;
    }
    error_set(stream->error, "the zip is damaged: %s",
              got < 0 ? zip_file_strerror(stream->file) : "it expands past the size it states");
    return -1;
}

static bool read_member(struct loader *loader, const struct source *source, struct error *error) {
    zip_t *zip = source->zip ? source->zip : open_zip(source->path, error);
    if (!zip)
        return false;
    struct member_stream member = {zip_fopen_index(zip, source->index, 0), source->size, error};
    FILE *stream = member.file
                       ? fopencookie(&member, "r", (cookie_io_functions_t){.read = inflate_member})
                       : NULL;
    bool ok = stream ? csv_file_read(loader, source->name, stream, error)
                     : error_set(error, "%s: cannot be read (%s); unpack it first", source->name,
                                 zip_strerror(zip));
    if (stream)
        fclose(stream);
    if (member.file)
        zip_fclose(member.file);
    if (!source->zip)
        zip_discard(zip);
    return ok;
}

/* Only the folders in which the CSVs differ say something about their rows. */
static size_t shared_folder_length(const struct sources *sources) {
    const char *first = NULL;
    size_t length = SIZE_MAX;
    for (size_t i = 0; i < sources->list.count; i++) {
        const struct source *source = &sources->list.at[i];
        if (source->excluded || source->kind == SOURCE_RESULTS)
            continue;
        first = first ? first : source->name;
        size_t shared = 0;
        for (size_t j = 0; j < length && first[j] && first[j] == source->name[j]; j++)
            shared = first[j] == '/' ? j + 1 : shared;
        length = shared;
    }
    return first ? length : 0;
}

/* Result files are read together, since a curve's baseline may be in another. */
static bool read_all(struct loader *loader, const struct sources *sources, struct error *error) {
    struct results results = {0};
    const char *results_name = NULL;
    bool ok = true;
    loader->shared_folder_length = shared_folder_length(sources);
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
