#include "coordinator/store/sync_thread.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "common/util/memory.h"

static void *renew_and_sync(void *argument) {
    struct sync_thread *self = argument;
    struct pollfd stop = {.fd = self->stop_fd, .events = POLLIN};
    while (poll(&stop, 1, 1000 * LEASE_HEARTBEAT_S) <= 0) {
        if (!lease_renew(self->lease))
            self->lost_lease = true;
        int fd = atomic_exchange(&self->unsynced_fd, -1);
        if (fd >= 0 && fdatasync(fd) != 0 && !self->sync_errno)
            self->sync_errno = errno;
    }
    return NULL;
}

struct sync_thread *sync_thread_start(const struct lease *lease, struct error *error) {
    struct sync_thread *self = memory_new(1, sizeof *self);
    self->lease = lease;
    self->unsynced_fd = -1;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    self->stop_fd = eventfd(0, EFD_CLOEXEC);
    int failure =
        self->stop_fd < 0 ? errno : pthread_create(&self->thread, NULL, renew_and_sync, self);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!failure)
        return self;
    error_record(error, STATUS_CANNOT_WRITE, "cannot start the thread that syncs the journal: %s",
                 strerror(failure));
    if (self->stop_fd >= 0)
        close(self->stop_fd);
    free(self);
    return NULL;
}

void sync_thread_stop(struct sync_thread *self) {
    if (!self)
        return;
    eventfd_write(self->stop_fd, 1);
    pthread_join(self->thread, NULL);
    close(self->stop_fd);
    free(self);
}
