#include "coordinator/store/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "common/util/file.h"
#include "common/util/memory.h"

enum {
    MAX_LINKS = 40 /* as in Linux */
};

char *disk_target(const char *path) {
    char *target = text_copy(path), link[PATH_MAX];
    ssize_t length;
    for (int i = 0; i < MAX_LINKS && (length = readlink(target, link, sizeof link - 1)) > 0; i++) {
        link[length] = '\0';
        char *folder = path_folder(target);
        free(target);
        target = path_join(folder, link);
        free(folder);
    }
    return target;
}

char *disk_beside(const char *path, const char *name) {
    char *target = disk_target(path);
    char *beside = text_format("%s.d%s%s", target, *name ? "/" : "", name);
    free(target);
    return beside;
}

struct stat disk_state(const char *path) {
    struct stat info;
    return stat(path, &info) == 0 ? info : (struct stat){0};
}

bool disk_was_edited(const char *path, const struct stat *before) {
    struct stat now = disk_state(path);
    return now.st_ino != before->st_ino || now.st_size != before->st_size ||
           memcmp(&now.st_mtim, &before->st_mtim, sizeof now.st_mtim) != 0;
}

bool disk_is_same_file(const char *path, int fd) {
    struct stat named, opened;
    return stat(path, &named) == 0 && fstat(fd, &opened) == 0 && named.st_dev == opened.st_dev &&
           named.st_ino == opened.st_ino;
}

bool disk_draft_open(const char *replaces, struct disk_draft *draft, struct error *error) {
    char *target = disk_target(replaces);
    *draft = (struct disk_draft){replaces, .path = text_format("%s" DISK_DRAFT_SUFFIX, target)};
    /* Always a new file: a run that lost its lease may still have the last draft open. It is
     * private until it gets the mode of the file that it replaces. */
    unlink(draft->path);
    draft->fd =
        open(draft->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, file_exists(target) ? 0600 : 0666);
    bool ok = draft->fd >= 0 || disk_failed(replaces, error);
    if (!ok)
        free(draft->path);
    free(target);
    return ok;
}

bool disk_draft_sync(const struct disk_draft *draft, struct error *error) {
    return fsync(draft->fd) == 0 || disk_failed(draft->replaces, error);
}

void disk_draft_close(struct disk_draft *draft) {
    if (disk_is_same_file(draft->path, draft->fd))
        unlink(draft->path);
    close(draft->fd);
    free(draft->path);
}

/* Access control lists are among them. */
static void copy_extended_attributes(const char *from, const char *to) {
    char *names = memory_new(XATTR_LIST_MAX, 1), *value = memory_new(XATTR_SIZE_MAX, 1);
    ssize_t length = listxattr(from, names, XATTR_LIST_MAX);
    for (ssize_t at = 0; at < length; at += (ssize_t)strlen(names + at) + 1) {
        const char *name = names + at;
        /* The others belong to one file alone, such as Lustre's layout. */
        bool wanted = text_starts_with(name, "user.") || text_starts_with(name, "system.");
        ssize_t size = wanted ? getxattr(from, name, value, XATTR_SIZE_MAX) : -1;
        if (size >= 0)
            setxattr(to, name, value, (size_t)size, 0);
    }
    free(value);
    free(names);
}

bool disk_install(const char *from, const char *path, struct error *error) {
    char *target = disk_target(path);
    struct stat old;
    if (stat(target, &old) == 0) {
        /* Only root may give a file away, but anyone may choose among their own groups. */
        bool has_group =
            chown(from, old.st_uid, old.st_gid) == 0 || chown(from, (uid_t)-1, old.st_gid) == 0;
        copy_extended_attributes(target, from);
        /* Another group gets no more than everyone had. */
        chmod(from, old.st_mode & (has_group ? 07777 : 07707 | (old.st_mode & 07) << 3));
    }
    bool ok = rename(from, target) == 0 || disk_failed(path, error);
    if (ok)
        file_sync_folder_of(target);
    free(target);
    return ok;
}

bool disk_failed(const char *path, struct error *error) {
    bool full = errno == ENOSPC || errno == EDQUOT || errno == EFBIG;
    return error_set_write(error, "%s: cannot be written: %s%s", path, strerror(errno),
                           full ? "; free some disk space" : "");
}

bool disk_check_version(long long version, struct error *error) {
    if (version > STORE_FORMAT_VERSION)
        return error_set(error,
                         "has format version %lld, newer than the version %d that this batchsweep "
                         "reads; install a newer batchsweep",
                         version, STORE_FORMAT_VERSION);
    return version >= 1 || error_set(error, "is damaged: it has no valid format version");
}
