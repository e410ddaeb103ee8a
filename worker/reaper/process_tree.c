#include "worker/reaper/process_tree.h"

#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static const int MAX_DEPTH = 64;

/* 0 if the process is not visible. */
static pid_t parent_of(pid_t pid) {
    char path[64], line[512];
    snprintf(path, sizeof path, "/proc/%d/stat", (int)pid);
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    line[fread(line, 1, sizeof line - 1, file)] = '\0';
    fclose(file);
    /* "PID (NAME) STATE PARENT ...", where the name may hold any character. */
    const char *name_end = strrchr(line, ')');
    return name_end && strlen(name_end) > 4 ? (pid_t)strtol(name_end + 4, NULL, 10) : 0;
}

bool process_tree_contains(pid_t root, pid_t pid) {
    for (int depth = 0; pid > 0 && depth < MAX_DEPTH; depth++, pid = parent_of(pid))
        if (pid == root)
            return true;
    return false;
}

static void kill_children(void) {
    DIR *processes = opendir("/proc");
    if (!processes)
        return;
    for (struct dirent *entry; (entry = readdir(processes));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 0 && parent_of(pid) == getpid())
            kill(pid, SIGKILL);
    }
    closedir(processes);
}

int process_tree_kill(pid_t child) {
    int status, child_status = SIGKILL;
    /* A killed process's children become ours, even those in their own sessions, so repeat. */
    for (pid_t reaped; (reaped = waitpid(-1, &status, WNOHANG)) >= 0;) {
        if (reaped == child)
            child_status = status;
        if (reaped > 0)
            continue;
        kill_children();
        nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
    }
    return child_status;
}
