#include "coordinator/sweep/stop_marks.h"

#include <inttypes.h>
#include <unistd.h>

#include "common/util/file.h"
#include "coordinator/store/disk.h"

/* A rank names its mark before it hears from rank 0, so parts differ only in what each rank knows.
 */
static char *prefix_of(struct shard shard, const char *slurm_job) {
    return shard.count
               ? text_format("signalled-%s.", hash_format("%" PRId64 "/%" PRId64 " %s", shard.index,
                                                          shard.count, slurm_job)
                                                  .hex)
               : text_copy("signalled.");
}

char *stop_mark_path(const char *output, struct shard shard, int rank) {
    const char *job = getenv("SLURM_JOB_ID");
    char *prefix = prefix_of(shard, job ? job : ""), *name = text_format("%s%d", prefix, rank);
    char *path = disk_beside(output, name);
    free(name);
    free(prefix);
    return path;
}

struct strings stop_marks_find(const char *output, const struct run *run) {
    char *folder = disk_beside(output, "");
    char *prefix = prefix_of((struct shard){run->shard, run->shards}, run->slurm_job);
    struct strings marks = file_list(folder, prefix);
    free(prefix);
    free(folder);
    return marks;
}

void stop_marks_remove(const char *output, const struct run *run) {
    struct strings marks = stop_marks_find(output, run);
    for (size_t i = 0; i < marks.count; i++)
        unlink(marks.at[i]);
    strings_free(&marks);
}

enum stop_cause stop_marks_cause(const struct strings *marks, const struct run *dead,
                                 const struct run *restart, int64_t rank) {
    bool signalled = (int64_t)marks->count >= dead->ranks;
    for (size_t i = 0; !signalled && i < marks->count; i++)
        signalled = strtoll(strrchr(marks->at[i], '.') + 1, NULL, 10) == rank;
    if (signalled)
        return STOP_FROM_OUTSIDE;
    /* Under srun the survivors get only SIGKILL. But the batch script restarts a run only after a
     * lost rank, whereas a preemption ends the script too. */
    if (restart && *dead->slurm_job && text_equal(dead->slurm_job, restart->slurm_job))
        return dead->slurm_restarts == restart->slurm_restarts ? STOP_RANK_DIED : STOP_UNEXPLAINED;
    /* srun answers a SIGHUP or SIGTERM of its own by killing its ranks, even if there is only one.
     */
    bool alone = dead->ranks == 1 && !*dead->slurm_job;
    return marks->count || alone ? STOP_RANK_DIED : STOP_UNEXPLAINED;
}
