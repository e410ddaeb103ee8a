#include "coordinator/submit/default_memory.h"

#include <stdlib.h>

#include "common/util/child.h"
#include "common/util/log.h"

enum {
    MAX_GIB_PER_GPU = 32,
    MIN_GIB_PER_GPU = 4
};

static const double SLURM_TIMEOUT_S = 120;

/* The options after ":" are those of a heterogeneous job's other components. */
static bool user_chose_memory(const struct strings *options) {
    for (size_t i = 0; i < options->count && !text_equal(options->at[i], ":"); i++)
        if (text_starts_with(options->at[i], "--mem") &&
            !text_starts_with(options->at[i], "--mem-bind"))
            return true;
    return getenv("SBATCH_MEM_PER_NODE") || getenv("SBATCH_MEM_PER_CPU") ||
           getenv("SBATCH_MEM_PER_GPU");
}

/* Where neither the cluster nor a partition has such a default, a job gets all of a node's memory,
 * or the site's amount for each GPU. */
static bool site_limits_memory(void) {
    struct text shown = {0};
    struct error ignored = {0};
    child_capture((char *[]){"scontrol", "show", "config", NULL}, SLURM_TIMEOUT_S, &shown,
                  &ignored);
    child_capture((char *[]){"scontrol", "--all", "show", "partition", NULL}, SLURM_TIMEOUT_S,
                  &shown, &ignored);
    bool limits = false;
    for (const char *key = shown.data; !limits && (key = strstr(key, "DefMemPer")); key++) {
        const char *value = key + strcspn(key, " =");
        limits = strtod(value + strspn(value, " ="), NULL) > 0 && /* not UNLIMITED */
                 !text_starts_with(key, "DefMemPerGPU");
    }
    free(shown.data);
    return limits;
}

static void insert(struct strings *command, const char *option) {
    strings_add(command, option);
    char *added = command->at[command->count - 1];
    memmove(command->at + 2, command->at + 1, (command->count - 2) * sizeof *command->at);
    command->at[1] = added;
}

static bool is_accepted(const struct strings *command, const char *option) {
    struct strings trial = {0};
    struct text reply = {0};
    struct error ignored = {0};
    strings_add_all(&trial, command);
    insert(&trial, option);
    insert(&trial, "--test-only");
    bool accepted = child_capture(trial.at, SLURM_TIMEOUT_S, &reply, &ignored);
    free(reply.data);
    strings_free(&trial);
    return accepted;
}

void default_memory_add(const struct submit_job *job, struct strings *command) {
    if (!job->gpus_per_node || user_chose_memory(job->sbatch_options) ||
        (!job->dry_run && !site_limits_memory()))
        return;
    bool whole_nodes = strings_has(job->sbatch_options, "--exclusive"), added = false;
    for (int gib = MAX_GIB_PER_GPU; !added && gib >= MIN_GIB_PER_GPU; gib /= 2) {
        char *option = whole_nodes ? text_copy("--mem=0")
                                   : text_format("--mem=%dG", gib * job->tasks_per_node);
        if ((added = job->dry_run || is_accepted(command, option)))
            insert(command, option);
        if (added && !job->dry_run)
            log_info("Asking for %s on each node; give another --mem after `--`", option);
        free(option);
    }
}
