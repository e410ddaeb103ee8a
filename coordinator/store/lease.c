#include "coordinator/store/lease.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/util/clock.h"
#include "common/util/file.h"
#include "common/util/hash.h"
#include "common/util/json.h"
#include "common/util/log.h"
#include "common/util/memory.h"
#include "coordinator/store/disk.h"

enum {
    MAX_OWNER_BYTES = 1 << 16,
    MAX_TRIES = 16,
    PROC_FILE_LIMIT = 4096,
    STAT_STATE_FIELD = 3, /* as proc(5) counts them */
    STAT_START_FIELD = 22
};

/* Long enough to see a heartbeat where file times are whole seconds. */
static const double min_wait_s = 2.5 * LEASE_HEARTBEAT_S;
static const double poll_period_s = 0.05;
static const double max_queueing_s = 20 * 60; /* less than the other ranks wait for rank 0 */
_Static_assert(LEASE_EXPIRY_S > 3 * LEASE_HEARTBEAT_S, "one late heartbeat must not evict");

struct lease {
    char *folder, *file;
    bool taken_over;
};

/* The state of the lease at one moment. */
struct snapshot {
    char *folder;
    char *file; /* the owner file; NULL if the lease is free */
    cJSON *owner, *self;
};

enum owner_life {
    OWNER_ALIVE,
    OWNER_DEAD,
    OWNER_UNKNOWN /* it is on another machine: only its heartbeat can tell */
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

/* Describes this process as the owner of a lease in the folder. */
static cJSON *describe_self(const char *folder) {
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

/* Here and below, `owner` is NULL if the owner file could not be read. */
static enum owner_life owner_life(const cJSON *owner, const cJSON *self) {
    int64_t pid = json_integer(owner, "pid", 0), start = 0;
    if (pid <= 0 || pid > INT_MAX || !same(owner, self, "host") || !same(owner, self, "machine"))
        return OWNER_UNKNOWN;
    if (!same(owner, self, "folder"))
        return OWNER_DEAD; /* the lease was copied along with the folder */
    char state = '\0';
    if (!read_process(pid, &state, &start)) /* /proc may hide other users' processes */
        return kill((pid_t)pid, 0) != 0 && errno == ESRCH ? OWNER_DEAD : OWNER_UNKNOWN;
    bool ended = state == 'Z' || state == 'X';
    return ended || start != json_integer(owner, "start", -1) ? OWNER_DEAD : OWNER_ALIVE;
}

static bool owner_shares_job(const cJSON *owner, const cJSON *self) {
    return *json_text(self, "slurm_job", "") && same(owner, self, "slurm_job") &&
           same(owner, self, "slurm_cluster");
}

static bool owner_is_brief(const cJSON *owner) {
    return json_flag(owner, "brief", false);
}

static char *owner_label(const cJSON *owner) {
    if (!json_get(owner, "pid"))
        return text_copy("an unknown process");
    const char *job = json_text(owner, "slurm_job", "");
    return text_format("process %" PRId64 " on %s%s%s", json_integer(owner, "pid", 0),
                       json_text(owner, "host", "?"), *job ? ", Slurm job " : "", job);
}

static char *first_file_in(const char *folder) {
    struct strings files = file_list(folder, "");
    char *file = files.count ? text_copy(files.at[0]) : NULL;
    strings_free(&files);
    return file;
}

static struct snapshot take_snapshot(const char *path) {
    char *beside = disk_beside(path, "");
    struct snapshot seen = {.folder = disk_beside(path, "lease"), .self = describe_self(beside)};
    seen.file = first_file_in(seen.folder);
    struct text text = {0};
    struct error ignored = {0};
    if (seen.file && file_read(seen.file, MAX_OWNER_BYTES, &text, &ignored))
        seen.owner = cJSON_Parse(text.data);
    free(text.data);
    free(beside);
    return seen;
}

static void snapshot_free(struct snapshot *seen) {
    cJSON_Delete(seen->owner);
    cJSON_Delete(seen->self);
    free(seen->file);
    free(seen->folder);
}

/* NAN if the file is gone. Opens it, because NFS answers a plain stat from its cache. */
static double last_heartbeat(const char *file) {
    struct stat info;
    int fd = open(file, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool found = fd >= 0 ? fstat(fd, &info) == 0 : stat(file, &info) == 0;
    if (fd >= 0)
        close(fd);
    return found ? (double)info.st_mtim.tv_sec + 1e-9 * (double)info.st_mtim.tv_nsec : NAN;
}

/* How long to wait for the next heartbeat when the last is `age` seconds old. Clocks differ between
 * machines, so even an old one gets a short wait. A restart of the same Slurm job waits less. */
static double time_to_wait(const struct snapshot *seen, double age) {
    if (owner_shares_job(seen->owner, seen->self))
        return min_wait_s - fmax(age, 0);
    return fmax(LEASE_EXPIRY_S - fmax(age, 0), min_wait_s);
}

static bool hears_heartbeat(const char *file, double seconds) {
    double first = last_heartbeat(file), latest = first;
    for (double end = clock_now() + seconds; latest == first && clock_now() < end;) {
        clock_sleep(poll_period_s);
        latest = last_heartbeat(file);
    }
    return latest != first && !isnan(latest);
}

static bool wait_for_heartbeat(const char *path, const struct snapshot *seen) {
    double last = last_heartbeat(seen->file);
    if (isnan(last))
        return false;
    double wait = time_to_wait(seen, clock_wall() - last);
    assert(wait <= LEASE_EXPIRY_S); /* whatever the file's time */
    if (!owner_shares_job(seen->owner, seen->self) && !owner_is_brief(seen->owner)) {
        char *label = owner_label(seen->owner);
        log_info("%s: its lease is held by %s; waiting up to %.0f s for its heartbeat", path, label,
                 ceil(wait));
        free(label);
    }
    return hears_heartbeat(seen->file, wait);
}

/* False with no error if it is worth waiting for the owner. */
static bool evict_if_dead(const char *path, const struct snapshot *seen, double give_up,
                          struct error *error) {
    assert(text_starts_with(seen->file, seen->folder)); /* nothing else may be removed */
    enum owner_life life = owner_life(seen->owner, seen->self);
    if (life == OWNER_DEAD || (life == OWNER_UNKNOWN && !wait_for_heartbeat(path, seen)))
        return unlink(seen->file) == 0 || errno == ENOENT || disk_failed(seen->file, error);
    if (owner_is_brief(seen->owner) && clock_now() < give_up)
        return false;
    char *label = owner_label(seen->owner);
    error_record(error, STATUS_BAD_INPUT,
                 "%s: is in use by another run (%s); wait for it to end, or name "
                 "another output with -o",
                 path, label);
    free(label);
    return false;
}

static bool write_owner(const char *file, const cJSON *self) {
    int fd = open(file, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        return false;
    char *text = json_print(self);
    bool ok = file_write_all(fd, text, strlen(text));
    free(text);
    return close(fd) == 0 && ok;
}

/* NULL with no error if another process was quicker. */
static struct lease *claim(const struct snapshot *seen, struct error *error) {
    struct hash name = hash_unique();
    char *folder = text_format("%s.%s", seen->folder, name.hex);
    char *file = path_join(folder, name.hex);
    struct lease *lease = NULL;
    rmdir(seen->folder); /* only if empty; some file systems refuse to rename onto any folder */
    if (mkdir(folder, 0777) == 0 && write_owner(file, seen->self) &&
        rename(folder, seen->folder) == 0) {
        lease = memory_new(1, sizeof *lease);
        *lease = (struct lease){text_copy(seen->folder), path_join(seen->folder, name.hex),
                                seen->file != NULL};
    } else if (errno != ENOTEMPTY && errno != EEXIST) {
        disk_failed(seen->folder, error);
    }
    unlink(file);
    rmdir(folder);
    free(file);
    free(folder);
    return lease;
}

static struct lease *take(const char *path, bool brief, struct error *error) {
    struct lease *lease = NULL;
    double give_up = clock_now() + max_queueing_s;
    for (int tries = 0; !lease && !error->status && tries < MAX_TRIES; tries++) {
        struct snapshot seen = take_snapshot(path);
        cJSON_AddBoolToObject(seen.self, "brief", brief);
        if (!seen.file || evict_if_dead(path, &seen, give_up, error))
            lease = claim(&seen, error);
        if (!lease && owner_is_brief(seen.owner)) {
            tries = 0;
            clock_sleep(poll_period_s);
        }
        snapshot_free(&seen);
    }
    if (!lease)
        error_record(error, STATUS_BAD_INPUT,
                     "%s: its lease cannot be taken; if no run uses it, remove %s.d/lease", path,
                     path);
    assert(!lease == (error->status != STATUS_DONE)); /* a lease or an error, never both */
    return lease;
}

struct lease *lease_take(const char *path, struct error *error) {
    return take(path, false, error);
}

struct lease *lease_take_briefly(const char *path, struct error *error) {
    return take(path, true, error);
}

bool lease_is_free(const char *path) {
    char *folder = disk_beside(path, "lease"), *file = first_file_in(folder);
    bool is_free = !file;
    free(file);
    free(folder);
    return is_free;
}

bool lease_was_taken_over(const struct lease *lease) {
    return lease->taken_over;
}

/* Works on a full disk. Only a missing file means eviction; other errors may be temporary. */
bool lease_renew(const struct lease *lease) {
    return utimensat(AT_FDCWD, lease->file, NULL, 0) == 0 || (errno != ENOENT && errno != ESTALE);
}

void lease_release(struct lease *lease) {
    if (!lease)
        return;
    unlink(lease->file);
    rmdir(lease->folder);
    free(lease->file);
    free(lease->folder);
    free(lease);
}

static char *find_owner(const char *path, bool may_wait) {
    struct snapshot seen = take_snapshot(path);
    enum owner_life life =
        seen.file && !owner_is_brief(seen.owner) ? owner_life(seen.owner, seen.self) : OWNER_DEAD;
    bool live = life == OWNER_ALIVE;
    if (life == OWNER_UNKNOWN) {
        double age = clock_wall() - last_heartbeat(seen.file);
        live = age < LEASE_EXPIRY_S;
        if (may_wait && (!live || age < -LEASE_HEARTBEAT_S))
            live = hears_heartbeat(seen.file, min_wait_s);
    }
    char *label = live ? owner_label(seen.owner) : NULL;
    snapshot_free(&seen);
    return label;
}

char *lease_live_owner(const char *path) {
    return find_owner(path, false);
}

char *lease_await_owner(const char *path) {
    return find_owner(path, true);
}
