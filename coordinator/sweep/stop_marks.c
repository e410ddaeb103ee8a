#include "coordinator/sweep/stop_marks.h"

#include <dirent.h>
#include <unistd.h>

#include "common/util/file.h"
#include "coordinator/store/disk.h"

#define PREFIX "signalled."

char *stop_mark_path(const char *output, int rank) {
    char *name = text_format(PREFIX "%d", rank), *path = disk_beside(output, name);
    free(name);
    return path;
}

struct strings stop_marks_find(const char *output) {
    struct strings marks = {0};
    char *path = output ? disk_beside(output, "") : NULL;
    DIR *folder = path ? opendir(path) : NULL;
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (text_starts_with(entry->d_name, PREFIX))
            strings_take(&marks, path_join(path, entry->d_name));
    if (folder)
        closedir(folder);
    free(path);
    return marks;
}

void stop_marks_remove(struct strings *marks) {
    for (size_t i = 0; i < marks->count; i++)
        unlink(marks->at[i]);
    strings_free(marks);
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
