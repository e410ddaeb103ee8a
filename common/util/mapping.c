#include "common/util/mapping.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static bool map_descriptor(int fd, struct mapping *mapping, struct error *error) {
    struct stat status;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
        return error_set(error, "not a regular file");
    if (status.st_size == 0)
        return error_set(error, "the file is empty");
    void *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (bytes == MAP_FAILED)
        return error_set(error, "cannot read: %s", strerror(errno));
    *mapping = (struct mapping){bytes, (size_t)status.st_size};
    return true;
}

bool mapping_open(const char *path, struct mapping *mapping, struct error *error) {
    *mapping = (struct mapping){0};
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a FIFO must not block */
    if (fd < 0)
        return error_set(error, "cannot open: %s", strerror(errno));
    bool ok = map_descriptor(fd, mapping, error);
    close(fd);
    return ok;
}

void mapping_close(struct mapping *mapping) {
    if (mapping->bytes)
        munmap(mapping->bytes, mapping->length);
    *mapping = (struct mapping){0};
}
