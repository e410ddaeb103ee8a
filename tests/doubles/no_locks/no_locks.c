/* A double of a file system without locks, such as NFS without its lock daemon. Preload it. HDF5
 * locks with flock wherever that call exists. */
#include <errno.h>
#include <sys/file.h>

int flock(int fd, int operation) {
    (void)fd, (void)operation;
    errno = ENOLCK;
    return -1;
}
