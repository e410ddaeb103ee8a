#include "worker/process.h"

#include <errno.h>
#include <fcntl.h>
#include <hwloc.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/util/clock.h"
#include "common/util/file.h"
#include "common/util/memory.h"

/* A probe that closes its socket is usually about to exit, and its exit status will say why. */
static const double CLOSED_GRACE_S = 1;

static void close_fd(int *fd) {
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

static void remove_socket(const char *path) {
    char *folder = path_folder(path);
    unlink(path);
    rmdir(folder);
    free(folder);
}

/* The reaper would remove the path too, but a batch system may kill it along with the rank. */
static void stop_listening(struct process *process) {
    struct sockaddr_un address = {0};
    socklen_t size = sizeof address;
    if (process->listener >= 0 &&
        getsockname(process->listener, (struct sockaddr *)&address, &size) == 0 &&
        *address.sun_path)
        remove_socket(address.sun_path);
    close_fd(&process->listener);
}

static bool listen_in(const char *parent, int listener, struct sockaddr_un *address) {
    char *folder = path_join(parent, "batchsweep-XXXXXX");
    bool ok = parent[0] == '/' && strlen(folder) + sizeof "/probe" <= sizeof address->sun_path &&
              mkdtemp(folder);
    if (ok) {
        snprintf(address->sun_path, sizeof address->sun_path, "%s/probe", folder);
        ok = bind(listener, (struct sockaddr *)address, sizeof *address) == 0 &&
             listen(listener, 1) == 0;
        if (!ok)
            remove_socket(address->sun_path);
    }
    free(folder);
    return ok;
}

/* /tmp comes first because containers share it with the host by default. */
static bool listen_privately(int listener, struct sockaddr_un *address) {
    const char *other = getenv("TMPDIR");
    return listen_in("/tmp", listener, address) || (other && listen_in(other, listener, address));
}

/* The child's end is moved above 3 and 4, so that copying it to those overwrites nothing. */
static bool make_pair(int *ours, int *theirs) {
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) != 0)
        return false;
    *ours = pair[0];
    *theirs = fcntl(pair[1], F_DUPFD_CLOEXEC, REAPER_CONTROL_FD + 1);
    close(pair[1]);
    return *theirs >= 0;
}

/* The list is parsed here, so that the reaper starts quickly, without loading hwloc. */
static bool send_limits(const struct process_options *options, int control_fd) {
    struct reaper_limits limits = {.data_bytes = (unsigned long long)options->data_limit};
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
    if (cpus && hwloc_bitmap_list_sscanf(cpus, options->cpus) == 0)
        hwloc_bitmap_to_ulongs(cpus, REAPER_CPU_WORDS, limits.cpus);
    hwloc_bitmap_free(cpus);
    return file_write_all(control_fd, &limits, sizeof limits);
}

/* Returns 0 or an errno value. */
static int spawn_reaper(const struct process_options *options, const char *socket_path, int socket,
                        int control_fd, pid_t *reaper) {
    struct strings words = {0}, environment = {0};
    char *program = path_installed("libexec/batchsweep/probe-reaper");
    strings_add(&words, program);
    strings_add(&words, options->folder);
    strings_add(&words, options->log);
    strings_add_all(&words, options->command);
    free(program);
    strings_add_all(&environment, options->environment);
    strings_set_variable(&environment, REAPER_SOCKET_VARIABLE, socket_path);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
    posix_spawn_file_actions_adddup2(&actions, socket, REAPER_PROBE_FD);
    posix_spawn_file_actions_adddup2(&actions, control_fd, REAPER_CONTROL_FD);
    /* In a session of its own, it survives a kill of the rank's process group. */
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    int failure = posix_spawn(reaper, words.at[0], &actions, &attributes, words.at, environment.at);

    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    strings_free(&environment);
    strings_free(&words);
    return failure;
}

static void release(struct process *process) {
    close_fd(&process->control_fd);
    close_fd(&process->socket);
    stop_listening(process);
    free(process->request.data);
    free(process->input.data);
    *process = (struct process){0};
}

bool process_start(struct process *process, const struct process_options *options,
                   struct error *error) {
    *process = (struct process){.control_fd = -1, .socket = -1};
    process->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int their_socket = -1, their_control_fd = -1;
    bool ok = (process->listener >= 0 && make_pair(&process->socket, &their_socket) &&
               make_pair(&process->control_fd, &their_control_fd) &&
               send_limits(options, process->control_fd) &&
               listen_privately(process->listener, &address)) ||
              error_set(error, "cannot make the probe's sockets: %s", strerror(errno));
    int failure = ok ? spawn_reaper(options, address.sun_path, their_socket, their_control_fd,
                                    &process->reaper)
                     : 0;
    if (failure)
        ok = error_set(error, "cannot start probe-reaper: %s", strerror(failure));
    close_fd(&their_socket);
    close_fd(&their_control_fd);
    if (!ok)
        release(process);
    return ok;
}

void process_request(struct process *process, const char *line) {
    process->request.length = process->sent = 0;
    text_add(&process->request, line);
    text_add(&process->request, "\n");
}

static bool is_unsent(const struct process *process) {
    return process->socket >= 0 && process->sent < process->request.length;
}

/* A launcher may close the descriptor unread, and leave it to the probe to connect. Any other close
 * is the probe's own. */
static void close_socket(struct process *process, bool request_was_read) {
    close_fd(&process->socket);
    if (request_was_read || process->listener < 0)
        process->closed_at = clock_now();
}

static void send_some(struct process *process) {
    ssize_t put = send(process->socket, process->request.data + process->sent,
                       process->request.length - process->sent, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (put >= 0)
        process->sent += (size_t)put;
    else if (errno != EAGAIN && errno != EINTR)
        close_socket(process, false);
}

static void receive_some(struct process *process) {
    char block[1 << 16];
    ssize_t got = recv(process->socket, block, sizeof block, MSG_DONTWAIT);
    if (got > 0) {
        text_add_bytes(&process->input, block, (size_t)got);
        stop_listening(process);
    } else if (got == 0 || (errno != EAGAIN && errno != EINTR)) {
        close_socket(process, got == 0); /* with unread bytes it is ECONNRESET */
    }
}

static void accept_probe(struct process *process) {
    int socket = accept4(process->listener, NULL, NULL, SOCK_CLOEXEC);
    if (socket < 0)
        return;
    close_fd(&process->socket);
    stop_listening(process);
    process->socket = socket;
    process->sent = 0;
    process->closed_at = 0;
}

static bool take_line(struct process *process, struct text *line) {
    struct text *input = &process->input;
    size_t unscanned = input->length - process->scanned;
    char *end = unscanned ? memchr(input->data + process->scanned, '\n', unscanned) : NULL;
    process->scanned = end ? 0 : input->length;
    if (!end)
        return false;
    size_t length = (size_t)(end - input->data);
    text_add_bytes(line, input->data, length);
    input->length -= length + 1;
    memmove(input->data, end + 1, input->length + 1);
    return true;
}

static void read_report(struct process *process) {
    struct reaper_report *report = &process->report;
    if (recv(process->control_fd, report, sizeof *report, MSG_WAITALL) != sizeof *report)
        *report = (struct reaper_report){.wait_status = SIGKILL}; /* a probe dies with its reaper */
    report->tail[sizeof report->tail - 1] = '\0';
}

enum process_event process_wait(struct process *process, int other_fd, double seconds,
                                struct text *line) {
    if (take_line(process, line))
        return PROCESS_LINE;
    if (is_unsent(process))
        send_some(process);
    if (process->closed_at > 0 && clock_now() - process->closed_at > CLOSED_GRACE_S)
        shutdown(process->control_fd, SHUT_WR); /* the reaper ends the probe, and reports */
    struct pollfd polled[] = {{process->socket, is_unsent(process) ? POLLIN | POLLOUT : POLLIN, 0},
                              {process->listener, POLLIN, 0},
                              {process->control_fd, POLLIN, 0},
                              {other_fd, POLLIN, 0}};
    if (poll(polled, COUNT_OF(polled), (int)ceil(1000 * fmax(seconds, 0))) <= 0)
        return PROCESS_QUIET;
    if (polled[0].revents & ~POLLOUT) {
        receive_some(process);
    } else if (polled[1].revents) {
        accept_probe(process);
    } else if (polled[2].revents) {
        read_report(process);
        return PROCESS_ENDED;
    }
    if (take_line(process, line))
        return PROCESS_LINE;
    return process->input.length > PROCESS_REPLY_LIMIT ? PROCESS_TOO_LONG : PROCESS_QUIET;
}

static bool wait_for_reaper(const struct process *process, double seconds) {
    struct pollfd polled = {process->control_fd, POLLRDHUP, 0};
    for (double end = clock_now() + seconds, left; (left = end - clock_now()) > 0;)
        if (poll(&polled, 1, (int)ceil(1000 * left)) > 0)
            return true;
    return false;
}

void process_end(struct process *process, double grace_s) {
    if (!process->reaper)
        return;
    close_fd(&process->socket);
    bool ended = wait_for_reaper(process, grace_s);
    if (!ended) {
        shutdown(process->control_fd, SHUT_WR);
        ended = wait_for_reaper(process, PROCESS_KILL_TIMEOUT_S);
    }
    if (!ended) /* it may be the reaper that is stuck, in writing the log */
        kill(process->reaper, SIGKILL);
    waitpid(process->reaper, NULL, ended ? 0 : WNOHANG);
    release(process);
}
