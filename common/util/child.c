#include "common/util/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/util/clock.h"
#include "common/util/file.h"
#include "common/util/memory.h"

enum {
    OUTPUT_LIMIT = 16 << 20
};

double environment_number(const char *name) {
    const char *value = getenv(name);
    return value ? strtod(value, NULL) : 0;
}

char *child_python(void) {
    const char *named = getenv("BATCHSWEEP_PYTHON");
    if (!named || !*named)
        return text_copy("python3");
    return strchr(named, '/') ? path_absolute(named) : text_copy(named);
}

void child_environment(struct strings *variables) {
    static const char *const dropped[] = {"OMPI_", "PMIX_",  "PMI_",  "ORTE_",    "OPAL_",
                                          "PRTE_", "HYDRA_", "PALS_", "SLURM_PMI"};
    for (char **variable = environ; *variable; variable++) {
        bool keep = true;
        for (size_t i = 0; i < COUNT_OF(dropped); i++)
            keep = keep && !text_starts_with(*variable, dropped[i]);
        if (keep)
            strings_add(variables, *variable);
    }
}

char *child_describe_end(int wait_status) {
    static const struct {
        int number;
        const char *name;
    } signals[] = {{SIGSEGV, "SEGV"}, {SIGABRT, "ABRT"}, {SIGKILL, "KILL"}, {SIGBUS, "BUS"},
                   {SIGILL, "ILL"},   {SIGFPE, "FPE"},   {SIGTERM, "TERM"}, {SIGINT, "INT"},
                   {SIGPIPE, "PIPE"}, {SIGHUP, "HUP"},   {SIGUSR1, "USR1"}, {SIGXFSZ, "XFSZ"}};
    if (!WIFSIGNALED(wait_status))
        return text_format("exited with status %d", WEXITSTATUS(wait_status));
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        if (signals[i].number == WTERMSIG(wait_status))
            return text_format("died of SIG%s", signals[i].name);
    return text_format("died of signal %d", WTERMSIG(wait_status));
}

/* Returns 0 or an errno value. */
static int spawn(char *const *argv, int out, int err, pid_t *pid) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, err, STDERR_FILENO);
    int failure = posix_spawnp(pid, argv[0], &actions, NULL, argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

/* Reads both pipes to their ends; false if the time ran out first. */
static bool drain(const int fds[2], struct text *texts[2], double timeout_s) {
    struct pollfd polled[2] = {{fds[0], POLLIN, 0}, {fds[1], POLLIN, 0}};
    for (double end = clock_now() + timeout_s; polled[0].fd >= 0 || polled[1].fd >= 0;) {
        if (clock_now() > end)
            return false;
        if (poll(polled, 2, 100) <= 0)
            continue;
        for (int i = 0; i < 2; i++) {
            char block[4096];
            if (!polled[i].revents)
                continue;
            ssize_t got = read(polled[i].fd, block, sizeof block);
            if (got <= 0)
                polled[i].fd = -1;
            else if (texts[i]->length < OUTPUT_LIMIT)
                text_add_bytes(texts[i], block, (size_t)got);
        }
    }
    return true;
}

static bool collect(const char *name, pid_t pid, const int fds[2], double timeout_s,
                    struct text *output, struct error *error) {
    struct text errors = {0};
    text_add(&errors, "");
    bool ok = drain(fds, (struct text *[]){output, &errors}, timeout_s);
    int status = 0;
    if (!ok) {
        /* It may be stuck in a driver, where even SIGKILL has no effect, so do not wait. */
        kill(pid, SIGKILL);
        error_set(error, "%s gave no answer in %g s", name, timeout_s);
    }
    while (waitpid(pid, &status, ok ? 0 : WNOHANG) < 0 && errno == EINTR)
        continue;
    if (ok && status != 0) {
        char *end = child_describe_end(status);
        while (errors.length && errors.data[errors.length - 1] == '\n')
            errors.data[--errors.length] = '\0';
        ok = error_set(error, "%s %s%s%s", name, end, errors.length ? ": " : "", errors.data);
        free(end);
    }
    free(errors.data);
    return ok;
}

bool child_capture(char *const *argv, double timeout_s, struct text *output, struct error *error) {
    int out[2] = {-1, -1}, err[2] = {-1, -1};
    pid_t pid = 0;
    text_add(output, "");
    int failure =
        pipe2(out, O_CLOEXEC) || pipe2(err, O_CLOEXEC) ? errno : spawn(argv, out[1], err[1], &pid);
    close(out[1]);
    close(err[1]);
    bool ok = failure ? error_set(error, "%s cannot be started: %s", argv[0], strerror(failure))
                      : collect(argv[0], pid, (int[]){out[0], err[0]}, timeout_s, output, error);
    close(out[0]);
    close(err[0]);
    return ok;
}
