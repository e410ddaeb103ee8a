#include "coordinator/store/disk.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "common/util/text.h"

char *disk_beside(const char *path, const char *name) {
    struct stat info;
    char *target = lstat(path, &info) == 0 && S_ISLNK(info.st_mode) ? realpath(path, NULL) : NULL;
    char *beside = text_format("%s.d%s%s", target ? target : path, *name ? "/" : "", name);
    free(target);
    return beside;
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
