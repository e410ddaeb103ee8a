#include "coordinator/cli/output_file.h"

#include <errno.h>
#include <limits.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/util/file.h"
#include "coordinator/store/store.h"

enum {
    HEAD_BYTES = 1 << 16
};

/* Like realpath, but for a file that does not exist yet, and a link to one. */
static char *resolve(const char *path, int links_left) {
    char target[PATH_MAX] = "", *folder = path_folder(path), *real = realpath(folder, NULL);
    bool is_link = links_left && readlink(path, target, sizeof target - 1) > 0;
    char *joined = path_join(real ? real : folder, is_link ? target : basename(path));
    char *resolved = is_link ? resolve(joined, links_left - 1) : text_copy(joined);
    free(joined);
    free(real);
    free(folder);
    return resolved;
}

static bool is_among(const char *path, const struct strings *others) {
    struct stat own, other;
    bool exists = stat(path, &own) == 0, found = false;
    char *resolved = resolve(path, MAXSYMLINKS);
    for (size_t i = 0; !found && i < others->count; i++) {
        if (stat(others->at[i], &other) == 0) {
            found = exists && own.st_dev == other.st_dev && own.st_ino == other.st_ino;
        } else {
            char *future = resolve(others->at[i], MAXSYMLINKS);
            found = text_equal(resolved, future);
            free(future);
        }
    }
    free(resolved);
    return found;
}

static bool is_own(const struct output_file *output, const char *path) {
    char head[HEAD_BYTES];
    FILE *file = fopen(path, "rbe");
    if (!file)
        return false;
    head[fread(head, 1, sizeof head - 1, file)] = '\0';
    fclose(file);
    return output->is_own(path, head, output->context);
}

static bool check_replaceable(const struct output_file *output, const char *path,
                              struct error *error) {
    struct stat info;
    bool exists = stat(path, &info) == 0;
    if (exists && S_ISDIR(info.st_mode))
        return error_set(error, "is a folder; name a file");
    if (store_has_records_beside(path))
        return error_set(error, "is not %s, but a result file; choose another name", output->kind);
    if (exists && S_ISREG(info.st_mode) && info.st_size > 0 && !is_own(output, path))
        return error_set(error,
                         "would overwrite a file that is not %s of an earlier --%s; remove it, or "
                         "choose another name",
                         output->kind, output->flag);
    char *folder = path_folder(path);
    bool ok = access(exists ? path : folder, W_OK) == 0 ||
              (errno == ENOENT && output->folder_may_come_later) ||
              error_set(error, "cannot be written: %s%s", strerror(errno),
                        errno == ENOENT ? "; its folder is missing" : "");
    free(folder);
    return ok;
}

bool output_file_check(const struct arguments *arguments, struct output_file output,
                       struct strings *in_use, struct error *error) {
    const char *path = arguments_text(arguments, output.flag);
    if (!path)
        return true;
    bool ok = is_among(path, &arguments->operands) || is_among(path, in_use)
                  ? error_set(error,
                              "would overwrite a file that this command reads or writes, which is "
                              "not %s to replace; choose another name",
                              output.kind)
                  : check_replaceable(&output, path, error);
    strings_add(in_use, path);
    return ok || error_wrap(error, "--%s %s", output.flag, path);
}
