#include "coordinator/store/sync_thread.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "common/util/memory.h"

struct pulse {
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
static bool wait_for_beat(struct pulse *pulse) {
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_sec += LEASE_BEAT_S;
    pthread_mutex_lock(&pulse->mutex);
    while (!pulse->stopping && pthread_cond_timedwait(&pulse->wake, &pulse->mutex, &until) == 0)
        continue;
    bool go_on = !pulse->stopping;
    pthread_mutex_unlock(&pulse->mutex);
    return go_on;
}

static void *keep_beating(void *argument) {
    struct pulse *pulse = argument;
    while (wait_for_beat(pulse)) {
        if (!lease_renew(pulse->lease))
            pulse->lost_lease = true;
        int fd = atomic_exchange(&pulse->unsynced_fd, -1);
        if (fd >= 0 && fdatasync(fd) != 0 && !pulse->sync_errno)
            pulse->sync_errno = errno;
    }
    return NULL;
}

static void pulse_free(struct pulse *pulse) {
    pthread_cond_destroy(&pulse->wake);
    pthread_mutex_destroy(&pulse->mutex);
    free(pulse);
}

struct pulse *pulse_start(const struct lease *lease, struct error *error) {
    struct pulse *pulse = memory_new(1, sizeof *pulse);
    pulse->lease = lease;
    pulse->unsynced_fd = -1;
    pthread_mutex_init(&pulse->mutex, NULL);
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&pulse->wake, &monotonic);
    pthread_condattr_destroy(&monotonic);

    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(&pulse->thread, NULL, keep_beating, pulse);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!failure)
        return pulse;
    error_record(error, STATUS_CANNOT_WRITE, "cannot start the thread that syncs the journal: %s",
                 strerror(failure));
    pulse_free(pulse);
    return NULL;
}

void pulse_want_sync(struct pulse *pulse, int fd) {
    pulse->unsynced_fd = fd;
}

bool pulse_lost_lease(const struct pulse *pulse) {
    return pulse->lost_lease;
}

int pulse_sync_errno(const struct pulse *pulse) {
    return pulse->sync_errno;
}

void pulse_stop(struct pulse *pulse) {
    if (!pulse)
        return;
    pthread_mutex_lock(&pulse->mutex);
    pulse->stopping = true;
    pthread_cond_signal(&pulse->wake);
    pthread_mutex_unlock(&pulse->mutex);
    pthread_join(pulse->thread, NULL);
    pulse_free(pulse);
}
