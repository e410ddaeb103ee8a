#include "coordinator/store/sync_thread.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "common/util/memory.h"

struct sync_thread {
    const struct lease *lease;
    pthread_t thread;
    pthread_mutex_t mutex; /* guards `stopping` */
    pthread_cond_t wake;
    bool stopping;
    atomic_int unsynced_fd; /* -1 for none */
    atomic_int sync_errno;
    atomic_bool lost_lease;
};

/* False when it is time to stop. */
static bool wait_for_beat(struct sync_thread *sync_thread) {
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_sec += LEASE_BEAT_S;
    pthread_mutex_lock(&sync_thread->mutex);
    while (!sync_thread->stopping &&
           pthread_cond_timedwait(&sync_thread->wake, &sync_thread->mutex, &until) == 0)
        continue;
    bool go_on = !sync_thread->stopping;
    pthread_mutex_unlock(&sync_thread->mutex);
    return go_on;
}

static void *keep_beating(void *argument) {
    struct sync_thread *sync_thread = argument;
    while (wait_for_beat(sync_thread)) {
        if (!lease_renew(sync_thread->lease))
            sync_thread->lost_lease = true;
        int fd = atomic_exchange(&sync_thread->unsynced_fd, -1);
        if (fd >= 0 && fdatasync(fd) != 0 && !sync_thread->sync_errno)
            sync_thread->sync_errno = errno;
    }
    return NULL;
}

static void sync_thread_free(struct sync_thread *sync_thread) {
    pthread_cond_destroy(&sync_thread->wake);
    pthread_mutex_destroy(&sync_thread->mutex);
    free(sync_thread);
}

struct sync_thread *sync_thread_start(const struct lease *lease, struct error *error) {
    struct sync_thread *sync_thread = memory_new(1, sizeof *sync_thread);
    sync_thread->lease = lease;
    sync_thread->unsynced_fd = -1;
    pthread_mutex_init(&sync_thread->mutex, NULL);
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&sync_thread->wake, &monotonic);
    pthread_condattr_destroy(&monotonic);

    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(&sync_thread->thread, NULL, keep_beating, sync_thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!failure)
        return sync_thread;
    error_record(error, STATUS_CANNOT_WRITE, "cannot start the thread that syncs the journal: %s",
                 strerror(failure));
    sync_thread_free(sync_thread);
    return NULL;
}

void sync_thread_want_sync(struct sync_thread *sync_thread, int fd) {
    sync_thread->unsynced_fd = fd;
}

bool sync_thread_lost_lease(const struct sync_thread *sync_thread) {
    return sync_thread->lost_lease;
}

int sync_thread_sync_errno(const struct sync_thread *sync_thread) {
    return sync_thread->sync_errno;
}

void sync_thread_stop(struct sync_thread *sync_thread) {
    if (!sync_thread)
        return;
    pthread_mutex_lock(&sync_thread->mutex);
    sync_thread->stopping = true;
    pthread_cond_signal(&sync_thread->wake);
    pthread_mutex_unlock(&sync_thread->mutex);
    pthread_join(sync_thread->thread, NULL);
    sync_thread_free(sync_thread);
}
