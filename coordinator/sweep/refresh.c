#include "coordinator/sweep/refresh.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/util/child.h"
#include "common/util/clock.h"
#include "common/util/file.h"
#include "common/util/log.h"
#include "coordinator/store/disk.h"

/* The child shares rank 0's cores with a probe, so it gets at most this share of one. Its share of
 * the wall time, in which it loads the file system, may be larger. */
static const double CPU_SHARE = 0.02, WALL_SHARE = 0.2;

/* The shortest wait grows with the run, so that the first points show soon. */
static const double MIN_WAIT_S = 2, WAIT_OVER_AGE = 0.1, LONG_WAIT_S = 60;

enum {
    NICENESS = 10
};

struct refresh refresh_make(struct store *store, const char *path, size_t points) {
    double now = clock_now();
    return (struct refresh){store, path, .points = points, .opened = now, .next = now + MIN_WAIT_S};
}

static void remove_files(const struct refresh *refresh) {
    char *folder = disk_beside(refresh->path, "refresh");
    file_remove_tree(folder);
    free(folder);
}

/* Not posix_spawn, because the child must die with this process. Not fork, which some MPI libraries
 * do not survive. */
static pid_t spawn(char *const *argv, char *const *variables) {
    int nowhere = open("/dev/null", O_RDWR | O_CLOEXEC);
    // NOLINTBEGIN(clang-analyzer-*,bugprone-unsafe-functions): on Linux these are bare system calls
    pid_t child = vfork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        setpriority(PRIO_PROCESS, 0, NICENESS);
        for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
            dup2(nowhere, fd);
        execve(argv[0], argv, variables);
        _exit(STATUS_CANNOT_WRITE);
    }
    // NOLINTEND(clang-analyzer-*,bugprone-unsafe-functions)
    close(nowhere);
    return child > 0 ? child : 0;
}

static void start(struct refresh *refresh) {
    char *folder = disk_beside(refresh->path, "refresh"), *output = path_join(folder, "results.h5");
    char *input = path_absolute(refresh->path), *flag = text_format("--output=%s", output);
    struct strings variables = {0};
    child_environment(&variables);
    refresh->began = clock_now();
    remove_files(refresh);
    refresh->before = disk_state(refresh->path);
    refresh->next = refresh->began + LONG_WAIT_S; /* in case it does not start */
    if (mkdir(folder, 0700) == 0)
        refresh->child =
            spawn((char *[]){"/proc/self/exe", "merge", input, flag, NULL}, variables.at);
    refresh->starting_s = clock_now() - refresh->began;
    strings_free(&variables);
    free(flag);
    free(input);
    free(output);
    free(folder);
}

static double seconds_of(struct timeval time) {
    return (double)time.tv_sec + 1e-6 * (double)time.tv_usec;
}

static void finish(struct refresh *refresh, int status, const struct rusage *usage, bool trace) {
    double entered = clock_now();
    char *output = disk_beside(refresh->path, "refresh/results.h5");
    struct error error = {0};
    /* What a user wrote to the file meanwhile would be lost. */
    bool done = status == 0 && !disk_was_edited(refresh->path, &refresh->before) &&
                store_install(refresh->store, output, &error);
    if (!done)
        refresh->points = 0; /* so that it is tried again */
    if (!refresh->warned && (error.status || (WIFEXITED(status) && status != 0))) {
        log_warning("%s could not be refreshed; the journal has the results until the run ends",
                    refresh->path);
        refresh->warned = true;
    }
    remove_files(refresh);
    free(output);
    double now = clock_now(), cpu_s = seconds_of(usage->ru_utime) + seconds_of(usage->ru_stime);
    double least = fmax(fmin(WAIT_OVER_AGE * (now - refresh->opened), LONG_WAIT_S), MIN_WAIT_S);
    refresh->next =
        refresh->began + fmax(least, fmax(cpu_s / CPU_SHARE, (now - refresh->began) / WALL_SHARE));
    refresh->child = 0;
    if (trace && done)
        log_info("trace: refreshed %s, with %.3f s of CPU time in a child and %.3f s of rank 0's",
                 refresh->path, cpu_s, refresh->starting_s + now - entered);
}

void refresh_tend(struct refresh *refresh, size_t points, bool trace) {
    int status = -1;
    struct rusage usage = {0};
    if (refresh->child) {
        if (wait4(refresh->child, &status, WNOHANG, &usage) != 0)
            finish(refresh, status, &usage, trace);
    } else if (points != refresh->points && clock_now() >= refresh->next) {
        refresh->points = points;
        start(refresh);
    }
}

void refresh_stop(struct refresh *refresh) {
    if (refresh->child) {
        kill(refresh->child, SIGKILL);
        while (waitpid(refresh->child, NULL, 0) < 0 && errno == EINTR)
            continue;
    }
    remove_files(refresh);
}
