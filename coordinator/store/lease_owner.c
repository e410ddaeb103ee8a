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

/* `start` is in ticks since boot, and tells the process from a later one with the same id. */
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

cJSON *lease_owner_self(const char *folder) {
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

static bool same(const cJSON *owner, const cJSON *self, const char *key) {
    return text_equal(json_text(owner, key, ""), json_text(self, key, ""));
}

enum lease_owner_life lease_owner_life(const cJSON *owner, const cJSON *self) {
    int64_t pid = json_integer(owner, "pid", 0), start = 0;
    if (pid <= 0 || pid > INT_MAX || !same(owner, self, "host") || !same(owner, self, "machine"))
        return LEASE_OWNER_UNKNOWN;
    if (!same(owner, self, "folder"))
        return LEASE_OWNER_DEAD; /* the lease was copied along with the folder */
    char state = '\0';
    if (!read_process(pid, &state, &start)) /* /proc may hide other users' processes */
        return kill((pid_t)pid, 0) != 0 && errno == ESRCH ? LEASE_OWNER_DEAD : LEASE_OWNER_UNKNOWN;
    bool ended = state == 'Z' || state == 'X';
    return ended || start != json_integer(owner, "start", -1) ? LEASE_OWNER_DEAD
                                                              : LEASE_OWNER_ALIVE;
}

bool lease_owner_shares_job(const cJSON *owner, const cJSON *self) {
    return *json_text(self, "slurm_job", "") && same(owner, self, "slurm_job") &&
           same(owner, self, "slurm_cluster");
}

char *lease_owner_label(const cJSON *owner) {
    if (!json_get(owner, "pid"))
        return text_copy("an unknown process");
    const char *job = json_text(owner, "slurm_job", "");
    return text_format("process %" PRId64 " on %s%s%s", json_integer(owner, "pid", 0),
                       json_text(owner, "host", "?"), *job ? ", Slurm job " : "", job);
}
