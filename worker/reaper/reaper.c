#include "worker/reaper/reaper.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "worker/reaper/process_tree.h"

enum {
    ARG_FOLDER = 1,
    ARG_LOG,
    ARG_COMMAND
};

static const int CANNOT_START = 127;

/* The probe must not inherit MPI's sockets. closefrom would need glibc 2.34. */
static void close_inherited(void) {
    DIR *folder = opendir("/proc/self/fd");
    if (!folder)
        return;
    for (struct dirent *entry; (entry = readdir(folder));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd > REAPER_CONTROL_FD && fd != dirfd(folder))
            close(fd);
    }
    closedir(folder);
}

static void limit_memory(rlim_t wanted) {
    struct rlimit limit;
    if (wanted && getrlimit(RLIMIT_DATA, &limit) == 0 && wanted < limit.rlim_cur) {
        limit.rlim_cur = wanted;
        setrlimit(RLIMIT_DATA, &limit);
    }
}

/* If the node runs out of memory, the kernel should kill the probe, not the rank. */
static void offer_to_oom_killer(void) {
    FILE *score = fopen("/proc/self/oom_score_adj", "we");
    if (score) {
        fputs("1000", score);
        fclose(score);
    }
}

/* Has the kernel send SIGKILL to the process group once the socket's other end is closed. */
static void kill_on_hangup(int socket, pid_t group) {
    fcntl(socket, F_SETOWN, -group);
    fcntl(socket, F_SETSIG, SIGKILL);
    fcntl(socket, F_SETFL, O_ASYNC);
}

/* PR_SET_PDEATHSIG reaches only a direct child, which may be a wrapper. So the reaper holds both
 * ends of a socket pair, and whichever its death closes first ends the probe's whole group. */
static void tie_group_to_reaper(pid_t probe) {
    setpgid(probe, probe);
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) != 0)
        return;
    kill_on_hangup(pair[0], probe);
    kill_on_hangup(pair[1], probe);
}

_Noreturn static void exec_probe(char **argv, const struct reaper_limits *limits, int output) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setpgid(0, 0); /* a probe that kills its process group must not kill its reaper */
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    close(REAPER_CONTROL_FD);
    /* Slurm sends its early warning to every process of the step. */
    signal(SIGUSR1, SIG_IGN);
    signal(SIGPIPE, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    /* Probes are driven until they crash, and their core dumps would fill the disk. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    sched_setaffinity(0, sizeof limits->cpus, (const cpu_set_t *)limits->cpus);
    offer_to_oom_killer();
    /* Last, since this process may be over the limit already, as under a sanitizer. */
    limit_memory(limits->data_bytes);
    bool entered = chdir(argv[ARG_FOLDER]) == 0;
    if (entered)
        execvp(argv[ARG_COMMAND], argv + ARG_COMMAND);
    fprintf(stderr, "cannot %s %s: %s\n", entered ? "start" : "enter",
            argv[entered ? ARG_COMMAND : ARG_FOLDER], strerror(errno));
    _exit(CANNOT_START);
}

/* Whether the probe is gone. A launcher may exit with 0 and leave the real probe running. */
static bool reap(int signals, pid_t probe, int *wait_status) {
    struct signalfd_siginfo info;
    if (read(signals, &info, sizeof info) < 0)
        return false;
    int status;
    pid_t reaped;
    while ((reaped = waitpid(-1, &status, WNOHANG)) > 0)
        if (reaped == probe)
            *wait_status = status;
    return reaped < 0 || *wait_status != 0;
}

static int watch(pid_t probe, int output, struct log_tail *log) {
    sigset_t child_ended;
    sigemptyset(&child_ended);
    sigaddset(&child_ended, SIGCHLD);
    int signals = signalfd(-1, &child_ended, SFD_CLOEXEC), wait_status = 0;
    struct pollfd polled[] = {
        {REAPER_CONTROL_FD, POLLIN, 0}, {signals, POLLIN, 0}, {output, POLLIN, 0}};
    while (poll(polled, 3, -1) >= 0 || errno == EINTR) {
        if (polled[1].revents && reap(signals, probe, &wait_status))
            return wait_status;
        if (polled[0].revents)
            break;
        if (polled[2].revents && !log_tail_copy(log, output))
            polled[2].fd = -1;
    }
    return REAPER_STILL_RUNNING;
}

static void remove_socket(void) {
    char *path = getenv(REAPER_SOCKET_VARIABLE);
    if (path && unlink(path) == 0)
        rmdir(dirname(path));
}

int main(int argc, char **argv) {
    struct reaper_limits limits;
    if (argc <= ARG_COMMAND ||
        recv(REAPER_CONTROL_FD, &limits, sizeof limits, MSG_WAITALL) != sizeof limits) {
        fputs("probe-reaper is started by batchsweep\n", stderr);
        return 2;
    }
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    signal(SIGCHLD, SIG_DFL);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    close_inherited();

    int output[2];
    pid_t probe = pipe2(output, O_CLOEXEC) == 0 ? fork() : -1;
    if (probe < 0)
        return CANNOT_START;
    if (probe == 0)
        exec_probe(argv, &limits, output[1]);
    tie_group_to_reaper(probe);
    close(output[1]);
    close(REAPER_PROBE_FD);

    struct log_tail log = {.path = argv[ARG_LOG]};
    struct reaper_report report = {.wait_status = watch(probe, output[0], &log)};
    /* A probe that was already exiting, which on a GPU takes seconds, still gives its status. */
    int last_status = process_tree_kill(probe);
    if (report.wait_status == REAPER_STILL_RUNNING && last_status != SIGKILL)
        report.wait_status = last_status;
    fcntl(output[0], F_SETFL, O_NONBLOCK);
    while (log_tail_copy(&log, output[0]))
        continue;
    log_tail_close(&log);
    remove_socket();
    memcpy(report.tail, log.tail, sizeof report.tail);
    return write(REAPER_CONTROL_FD, &report, sizeof report) == sizeof report ? 0 : 1;
}
