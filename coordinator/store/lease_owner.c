#include "coordinator/store/lease_owner.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/util/file.h"
#include "common/util/json.h"

enum {
    PROC_FILE_LIMIT = 4096,
    STAT_STATE_FIELD = 3, /* as proc(5) counts them */
    STAT_START_FIELD = 22
};

/* Empty if it cannot be read. */
static char *read_proc(const char *path) {
    struct text text = {0};
    struct error ignored = {0};
    file_read(path, PROC_FILE_LIMIT, &text, &ignored);
    return text_take(&text);
}

/* When the process started, in ticks since boot, which tells it from a later one with its id. */
static bool read_process(int64_t pid, char *state, int64_t *start) {
    char *path = text_format("/proc/%" PRId64 "/stat", pid), *line = read_proc(path);
    const char *at = strrchr(line, ')'); /* the program's name may hold spaces and brackets */
    for (int field = STAT_STATE_FIELD; at && field <= STAT_START_FIELD; field++) {
        at = strchr(at + 1, ' ');
        if (at && field == STAT_STATE_FIELD)
            *state = at[1];
    }
    bool found = at != NULL;
    if (found)
        *start = strtoll(at, NULL, 10);
    free(line);
    free(path);
    return found;
}

static uintmax_t inode_of(const char *path) {
    struct stat info;
    return stat(path, &info) == 0 ? info.st_ino : 0;
}

static void add_owned(cJSON *object, const char *key, char *text) {
    cJSON_AddStringToObject(object, key, text);
    free(text);
}

static void add_variable(cJSON *object, const char *key, const char *variable) {
    const char *value = getenv(variable);
    cJSON_AddStringToObject(object, key, value ? value : "");
}

cJSON *holder_self(const char *folder) {
    char host[HOST_NAME_MAX + 1] = "", state;
    gethostname(host, sizeof host - 1);
    int64_t start = 0;
    read_process(getpid(), &state, &start);
    char *boot = read_proc("/proc/sys/kernel/random/boot_id");
    cJSON *self = cJSON_CreateObject();
    cJSON_AddStringToObject(self, "host", host);
    /* A process id means something only within one boot and one container. */
    add_owned(self, "machine", text_format("%.36s/%ju", boot, inode_of("/proc/self/ns/pid")));
    cJSON_AddNumberToObject(self, "pid", getpid());
    cJSON_AddNumberToObject(self, "start", (double)start);
    add_owned(self, "folder", text_format("%ju", inode_of(folder)));
    add_variable(self, "slurm_cluster", "SLURM_CLUSTER_NAME");
    add_variable(self, "slurm_job", "SLURM_JOB_ID");
    free(boot);
    return self;
}

static bool agree(const cJSON *holder, const cJSON *self, const char *key) {
    return text_equal(json_text(holder, key, ""), json_text(self, key, ""));
}

enum holder_life holder_life(const cJSON *holder, const cJSON *self) {
    int64_t pid = json_integer(holder, "pid", 0), start = 0;
    if (pid <= 0 || pid > INT_MAX || !agree(holder, self, "host") ||
        !agree(holder, self, "machine"))
        return HOLDER_UNKNOWN;
    if (!agree(holder, self, "folder"))
        return HOLDER_DEAD; /* the lease came with a copy of the folder */
    char state = '\0';
    if (!read_process(pid, &state, &start)) /* /proc may hide other users' processes */
        return kill((pid_t)pid, 0) != 0 && errno == ESRCH ? HOLDER_DEAD : HOLDER_UNKNOWN;
    bool ended = state == 'Z' || state == 'X';
    return ended || start != json_integer(holder, "start", -1) ? HOLDER_DEAD : HOLDER_ALIVE;
}

bool holder_shares_job(const cJSON *holder, const cJSON *self) {
    return *json_text(self, "slurm_job", "") && agree(holder, self, "slurm_job") &&
           agree(holder, self, "slurm_cluster");
}

char *holder_label(const cJSON *holder) {
    if (!json_get(holder, "pid"))
        return text_copy("an unknown process");
    const char *job = json_text(holder, "slurm_job", "");
    return text_format("process %" PRId64 " on %s%s%s", json_integer(holder, "pid", 0),
                       json_text(holder, "host", "?"), *job ? ", Slurm job " : "", job);
}
