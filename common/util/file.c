#include "common/util/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static bool read_to_end(int fd, size_t limit, struct text *text, struct error *error) {
    char block[1 << 16];
    text_add(text, "");
    for (size_t total = 0;;) {
        ssize_t got = read(fd, block, sizeof block);
        if (got == 0)
            return true;
        if (got < 0 && errno == EINTR)
            continue;
        if (got < 0)
            return error_set(error, "cannot be read: %s", strerror(errno));
        total += (size_t)got;
        if (total > limit)
            return error_set(error, "larger than the limit of %.3g MiB", (double)limit / 0x1p20);
        text_add_bytes(text, block, (size_t)got);
    }
}

bool file_read(const char *path, size_t limit, struct text *text, struct error *error) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_set(error, "%s: cannot be read: %s", path, strerror(errno));
    bool ok = read_to_end(fd, limit, text, error) || error_wrap(error, "%s", path);
    close(fd);
    return ok;
}

bool file_write_all(int fd, const void *bytes, size_t length) {
    for (const char *at = bytes; length;) {
        ssize_t put = write(fd, at, length);
        if (put < 0 && errno == EINTR)
            continue;
        if (put < 0)
            return false;
        at += put;
        length -= (size_t)put;
    }
    return true;
}

void file_sync_folder_of(const char *path) {
    char *folder = path_folder(path);
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0) {
        fsync(fd);
        close(fd);
    }
    free(folder);
}

static bool write_synced(const char *path, const void *bytes, size_t length) {
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (fd < 0)
        return false;
    bool ok = file_write_all(fd, bytes, length) && fsync(fd) == 0;
    return close(fd) == 0 && ok;
}

bool file_replace(const char *path, const void *bytes, size_t length, struct error *error) {
    /* A rename would destroy a link, a device or a pipe, so follow links and write the others in
     * place. */
    char *resolved = realpath(path, NULL);
    const char *target = resolved ? resolved : path;
    struct stat info;
    bool special = stat(path, &info) == 0 && !S_ISREG(info.st_mode);
    char *temporary = text_format("%s.partial", target);
    bool ok = special ? write_synced(path, bytes, length) || errno == EINVAL
                      : write_synced(temporary, bytes, length) && rename(temporary, target) == 0;
    if (ok) {
        file_sync_folder_of(target);
    } else {
        error_set_write(error, "%s: cannot be written: %s", path, strerror(errno));
        unlink(temporary);
    }
    free(temporary);
    free(resolved);
    return ok;
}

bool file_make_folders(const char *path, struct error *error) {
    struct stat info;
    if (stat(path, &info) == 0)
        return S_ISDIR(info.st_mode) || error_set_write(error, "%s: is not a folder", path);
    char *parent = path_folder(path);
    bool ok = text_equal(parent, path) || file_make_folders(parent, error);
    free(parent);
    if (ok && mkdir(path, 0777) != 0 && errno != EEXIST)
        return error_set_write(error, "%s: cannot be created: %s", path, strerror(errno));
    return ok;
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *place) {
    (void)info, (void)type, (void)place;
    return remove(path);
}

void file_remove_tree(const char *path) {
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

struct strings file_list(const char *folder, const char *prefix) {
    struct strings paths = {0};
    DIR *listing = opendir(folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (text_starts_with(entry->d_name, prefix) && !text_equal(entry->d_name, ".") &&
            !text_equal(entry->d_name, ".."))
            strings_take(&paths, path_join(folder, entry->d_name));
    if (listing)
        closedir(listing);
    return paths;
}

bool file_exists(const char *path) {
    return access(path, F_OK) == 0;
}

char *path_join(const char *folder, const char *path) {
    if (path[0] == '/')
        return text_copy(path);
    return text_format("%s%s%s", folder, text_ends_with(folder, "/") ? "" : "/", path);
}

char *path_absolute(const char *path) {
    char *here = getcwd(NULL, 0);
    char *absolute = path_join(here ? here : ".", path);
    free(here);
    return absolute;
}

char *path_folder(const char *path) {
    const char *slash = strrchr(path, '/');
    if (!slash)
        return text_copy(".");
    return text_format("%.*s", slash == path ? 1 : (int)(slash - path), path);
}

char *path_installed(const char *relative) {
    char *program = realpath("/proc/self/exe", NULL);
    char *bin = path_folder(program ? program : "./bin/batchsweep");
    char *root = path_folder(bin);
    char *path = path_join(root, relative);
    free(root);
    free(bin);
    free(program);
    return path;
}
