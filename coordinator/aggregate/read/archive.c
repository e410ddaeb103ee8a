#include "coordinator/aggregate/read/archive.h"

#include <fnmatch.h>

#include "common/util/log.h"
#include "coordinator/aggregate/read/csv_file.h"

/* Reports shrink some 3 to 30 times, and a file made to exhaust memory about 1,000 times. */
enum {
    MAX_EXPANSION = 200,
    ALWAYS_ALLOWED_MIB = 64,
    MAX_MEMBERS = 100000
};

zip_t *archive_open(const char *path, struct error *error) {
    int code = 0;
    zip_t *zip = zip_open(path, ZIP_RDONLY, &code);
    if (!zip) {
        zip_error_t reason;
        zip_error_init_with_code(&reason, code);
        error_record(error, STATUS_BAD_INPUT, "%s: cannot be read as a zip (%s); is it cut short?",
                     path, zip_error_strerror(&reason));
        zip_error_fini(&reason);
    }
    return zip;
}

static bool is_csv(const char *name) {
    /* macOS adds a file of attributes for each one that it packs. */
    return fnmatch("*.[ct]sv", name, FNM_CASEFOLD) == 0 && !text_starts_with(name, "__MACOSX/");
}

bool archive_list(zip_t *zip, const char *path, size_t zip_bytes, struct members *members,
                  struct error *error) {
    if (zip_name_locate(zip, "[Content_Types].xml", 0) >= 0) {
        log_warning("%s: skipped: it is a workbook; save its sheet as CSV", path);
        return true;
    }
    zip_int64_t count = zip_get_num_entries(zip, 0);
    if (count > MAX_MEMBERS)
        return error_set(error, "%s: holds more than the limit of %d files", path, MAX_MEMBERS);
    double expanded = 0;
    for (zip_int64_t i = 0; i < count; i++) {
        zip_stat_t info;
        if (zip_stat_index(zip, (zip_uint64_t)i, 0, &info) != 0)
            return error_set(error, "%s: %s", path, zip_strerror(zip));
        if (is_csv(info.name)) {
            expanded += (double)info.size;
            vec_push(members, (struct member){info.index, info.name});
        } else if (!text_ends_with(info.name, "/")) {
            log_warning("%s/%s: skipped: it is not a CSV", path, info.name);
        }
    }
    if (!members->count)
        log_warning("%s: skipped: it holds no CSV", path);
    if (expanded > ALWAYS_ALLOWED_MIB * 0x1p20 && expanded > MAX_EXPANSION * (double)zip_bytes)
        return error_set(error,
                         "%s: expands to %.0f MiB, past the limit of %d times its size; if "
                         "you trust it, unpack it first",
                         path, expanded / 0x1p20, MAX_EXPANSION);
    return true;
}

struct member_stream {
    zip_file_t *file;
    zip_uint64_t left; /* of the size that the zip states, against which the limit was checked */
    struct error *error;
};

static ssize_t read_member(void *context, char *buffer, size_t size) {
    struct member_stream *stream = context;
    zip_int64_t got = zip_fread(stream->file, buffer, size);
    if (got >= 0 && (zip_uint64_t)got <= stream->left) {
        stream->left -= (zip_uint64_t)got;
        return (ssize_t)got;
    }
    error_record(stream->error, STATUS_BAD_INPUT, "the zip is damaged: %s",
                 got < 0 ? zip_file_strerror(stream->file) : "it expands past the size it states");
    return -1;
}

bool archive_read(zip_t *zip, zip_uint64_t index, const char *name, struct loader *loader,
                  struct error *error) {
    zip_stat_t info;
    zip_file_t *file =
        zip_stat_index(zip, index, 0, &info) == 0 ? zip_fopen_index(zip, index, 0) : NULL;
    if (!file)
        return error_set(error, "%s: cannot be read (%s); unpack it first", name,
                         zip_strerror(zip));
    struct member_stream member = {file, info.size, error};
    FILE *stream = fopencookie(&member, "r", (cookie_io_functions_t){.read = read_member});
    bool ok = stream ? csv_file_read(loader, name, stream, error)
                     : error_set(error, "%s: out of memory", name);
    if (stream)
        fclose(stream);
    zip_fclose(file);
    return ok;
}
