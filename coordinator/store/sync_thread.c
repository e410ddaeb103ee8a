#include "coordinator/store/sync_thread.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "common/util/memory.h"

/* False once the threads must end. */
static bool wait_a_beat(const struct sync_thread *self) {
    struct pollfd stop = {.fd = self->stop_fd, .events = POLLIN};
    return poll(&stop, 1, 1000 * LEASE_HEARTBEAT_S) <= 0;
}

static void *renew_lease(void *argument) {
    struct sync_thread *self = argument;
    while (wait_a_beat(self))
        if (!lease_renew(self->lease))
            self->lost_lease = true;
    return NULL;
}

static void *sync_journal(void *argument) {
    struct sync_thread *self = argument;
    while (wait_a_beat(self)) {
        int fd = atomic_exchange(&self->unsynced_fd, -1);
        if (fd >= 0 && fdatasync(fd) != 0 && !self->sync_errno)
            self->sync_errno = errno;
    }
    return NULL;
}

struct sync_thread *sync_thread_start(const struct lease *lease, struct error *error) {
    static void *(*const jobs[SYNC_THREADS])(void *) = {renew_lease, sync_journal};
    struct sync_thread *self = memory_new(1, sizeof *self);
    self->lease = lease;
    self->unsynced_fd = -1;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    self->stop_fd = eventfd(0, EFD_CLOEXEC);
    int failure = self->stop_fd < 0 ? errno : 0;
    while (!failure && self->started < SYNC_THREADS) {
        failure = pthread_create(&self->threads[self->started], NULL, jobs[self->started], self);
        self->started += !failure;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!failure)
        return self;
    error_record(error, STATUS_CANNOT_WRITE, "cannot start the thread that syncs the journal: %s",
                 strerror(failure));
    sync_thread_stop(self);
    return NULL;
}

void sync_thread_stop(struct sync_thread *self) {
    if (!self)
        return;
    if (self->stop_fd >= 0) {
        eventfd_write(self->stop_fd, 1);
        for (size_t i = 0; i < self->started; i++)
            pthread_join(self->threads[i], NULL);
        close(self->stop_fd);
    }
    free(self);
}
