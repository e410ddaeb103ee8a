/* The files that `aggregate` writes. */
#include <errno.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/util/file.h"
#include "common/util/log.h"
#include "coordinator/aggregate/write/listing.h"
#include "coordinator/aggregate/write/summary.h"
#include "coordinator/cli/aggregate_output.h"

static bool write_csv(const struct table *table, const char *path, struct error *error) {
    char *bytes = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&bytes, &length);
    if (out)
        format_print(table, FORMAT_CSV, NULL, out);
    bool ok = out && !ferror(out);
    if ((out && fclose(out) != 0) || !ok)
        ok = error_set_write(error, "%s: cannot be written: %s", path, strerror(ENOMEM));
    ok = ok && file_replace(path, bytes, length, error);
    free(bytes);
    return ok;
}

static bool write_clean(const struct aggregation *aggregation, const char *path,
                        struct error *error) {
    struct table table = {0};
    bool ok = listing_clean(aggregation->dataset, &table, error) && write_csv(&table, path, error);
    table_free(&table);
    return ok;
}

static bool write_simple(const struct aggregation *aggregation, const char *path,
                         struct error *error) {
    struct table table = {0};
    summary_long(aggregation->dataset, &table);
    bool ok = write_csv(&table, path, error);
    table_free(&table);
    return ok;
}

static const struct {
    const char *flag, *pattern;
    bool (*write)(const struct aggregation *aggregation, const char *path, struct error *error);
} files[] = {
    {"clean-csv", "*.csv", write_clean},
    {"simple-csv", "*.csv", write_simple},
    {"xlsx", "*.xlsx", aggregate_write_workbook},
};

static bool same_file(const char *a, const char *b) {
    struct stat first, second;
    return text_equal(a, b) || (stat(a, &first) == 0 && stat(b, &second) == 0 &&
                                first.st_dev == second.st_dev && first.st_ino == second.st_ino);
}

static bool check_path(const char *flag, const char *pattern, const char *path,
                       const struct strings *taken, struct error *error) {
    for (size_t i = 0; i < taken->count; i++)
        if (same_file(path, taken->at[i]))
            return error_set(error,
                             "--%s %s: would overwrite a file that this command reads or "
                             "writes; choose another name",
                             flag, path);
    struct stat info;
    bool exists = stat(path, &info) == 0;
    if (exists && S_ISDIR(info.st_mode))
        return error_set(error, "--%s %s: is a folder; name a file", flag, path);
    /* As when `--xlsx *.h5` makes the first of the results the output. */
    if (exists && info.st_size > 0 && fnmatch(pattern, path, FNM_CASEFOLD) != 0)
        return error_set(error,
                         "--%s %s: would overwrite a file that is not named %s; remove it, or "
                         "choose another name",
                         flag, path, pattern);
    char *folder = path_folder(path);
    bool ok = access(exists ? path : folder, W_OK) == 0 ||
              error_set(error, "--%s %s: cannot be written: %s", flag, path, strerror(errno));
    free(folder);
    return ok;
}

bool aggregate_check_files(const struct arguments *arguments, struct error *error) {
    struct strings taken = {0};
    arguments_all(arguments, "baseline", &taken);
    for (size_t i = 0; i < arguments->operands.count; i++)
        strings_add(&taken, arguments->operands.at[i]);
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(files); i++) {
        const char *path = arguments_text(arguments, files[i].flag);
        if (!path)
            continue;
        ok = check_path(files[i].flag, files[i].pattern, path, &taken, error);
        strings_add(&taken, path);
    }
    strings_free(&taken);
    return ok;
}

bool aggregate_write_files(const struct arguments *arguments, const struct aggregation *aggregation,
                           struct error *error) {
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        const char *path = arguments_text(arguments, files[i].flag);
        if (path && !files[i].write(aggregation, path, error))
            return false;
        if (path)
            log_info("wrote %s", path);
    }
    return true;
}
