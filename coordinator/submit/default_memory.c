#include "coordinator/submit/default_memory.h"

#include <stdlib.h>

#include "common/util/child.h"
#include "common/util/log.h"
#include "coordinator/submit/sbatch_command.h"

enum {
    MAX_GIB_PER_GPU = 32,
    MIN_GIB_PER_GPU = 4
};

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
    child_capture((char *[]){"scontrol", "show", "config", NULL}, SUBMIT_TIMEOUT_S, &shown,
                  &ignored);
    child_capture((char *[]){"scontrol", "--all", "show", "partition", NULL}, SUBMIT_TIMEOUT_S,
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

void default_memory_add(const struct strings *options, struct gpu_request gpus, bool dry_run,
                        struct strings *command) {
    if (!gpus.count || user_chose_memory(options) || (!dry_run && !site_limits_memory()))
        return;
    bool whole_nodes = strings_has(options, "--exclusive"), added = false;
    for (int gib = MAX_GIB_PER_GPU; !added && gib >= MIN_GIB_PER_GPU; gib /= 2) {
        char *option = whole_nodes     ? text_copy("--mem=0")
                       : gpus.per_node ? text_format("--mem=%dG", gib * gpus.count)
                                       : text_format("--mem-per-gpu=%dG", gib);
        if ((added = dry_run || sbatch_command_try(command, option, &(struct error){0})))
            strings_insert(command, 1, option);
        if (added && !dry_run)
            log_info("Asking for %s on each node; give another --mem after `--`", option);
        free(option);
    }
}
