#include "coordinator/submit/sbatch_command.h"

#include <stdlib.h>

#include "common/spec/operand.h"
#include "common/util/child.h"
#include "common/util/file.h"
#include "common/util/log.h"
#include "coordinator/submit/default_memory.h"
#include "coordinator/submit/sbatch_options.h"

static void add_option(struct strings *words, const char *name, char *value) {
    strings_add(words, name);
    strings_take(words, value);
}

/* With a total of GPUs, Slurm picks the nodes, and must put a task beside each GPU. That would
 * also hide the other GPUs of the node from NCCL, unless the binding is turned off. */
static void add_tasks_for_total(struct gpu_request gpus, const struct strings *options,
                                struct strings *words) {
    if (sbatch_options_find(options, "ntasks", 'n') ||
        sbatch_options_find(options, "ntasks-per-node", 0) ||
        sbatch_options_find(options, "ntasks-per-gpu", 0))
        return;
    const char *colon = strchr(gpus.gpus, ',') ? NULL : strrchr(gpus.gpus, ':');
    strings_take(words, text_format("--ntasks=%d", gpus.count));
    strings_take(words, text_format("--gpus-per-task=%.*s1",
                                    colon ? (int)(colon + 1 - gpus.gpus) : 0, gpus.gpus));
    strings_add(words, "--gpu-bind=none");
}

/* The GPUs of an --on come first, then those of submit's own flag, then those after `--`. */
static bool add_resources(const struct submit_job *job, const struct strings *on,
                          const struct strings *options, struct gpu_request *gpus,
                          struct strings *words, struct error *error) {
    *gpus = sbatch_options_gpus(on);
    if (!gpus->count && !job->gpus_per_node)
        *gpus = sbatch_options_gpus(options);
    if (!gpus->count && !job->gpus_per_node)
        return error_set(error, "give --gpus-per-node N, or --gpus-per-node 0 for CPU workers%s",
                         on->count ? "; or name the GPUs in --on, as in --gpus=4" : "");
    bool own = !gpus->count;
    if (own)
        *gpus = (struct gpu_request){sbatch_options_count(job->gpus_per_node), true, NULL};
    if (gpus->count && job->cpus_per_task < 2)
        return error_set(error, "--cpus-per-task must be from 2 up with GPUs: one for the probe, "
                                "and one for its rank");
    if (gpus->per_node || job->nodes)
        strings_take(words, text_format("--nodes=%d", job->nodes ? job->nodes : 1));
    if (gpus->per_node)
        strings_take(words, text_format("--ntasks-per-node=%d",
                                        gpus->count ? gpus->count : job->tasks_per_node));
    else
        add_tasks_for_total(*gpus, options, words);
    strings_take(words, text_format("--cpus-per-task=%d", job->cpus_per_task));
    if (own && gpus->count)
        strings_take(words, text_format("--gres=gpu:%s", job->gpus_per_node));
    return true;
}

/* Paths become absolute, because the user's options may start the job in another folder. */
static void add_script(const struct submit_job *job, struct strings *words) {
    strings_take(words, path_installed("share/batchsweep/slurm/batchsweep.sbatch"));
    add_option(words, "--batchsweep", path_installed("bin/batchsweep"));
    if (job->launcher)
        add_option(words, "--launcher", text_copy(job->launcher));
    if (job->max_restarts >= 0)
        add_option(words, "--max-restarts", text_format("%d", job->max_restarts));
    if (job->max_requeues >= 0)
        add_option(words, "--max-requeues", text_format("%d", job->max_requeues));
    if (submit_parts(job))
        add_option(words, "--parts", text_format("%d", submit_parts(job)));

    for (size_t i = 0; i < job->inputs->count; i++) {
        const char *input = job->inputs->at[i];
        strings_take(words, operand_kind(input) == OPERAND_IMPORT ? text_copy(input)
                                                                  : path_absolute(input));
    }
    char *output = path_absolute(job->output);
    strings_take(words, text_format("--output=%s", output));
    strings_add_all(words, &job->run_flags);
    free(output);
}

static bool check_on(const char *text, const struct strings *on, struct error *error) {
    return !*text || (on->count && on->at[0][0] == '-') ||
           error_set(error,
                     "--on takes options of sbatch, as in --on '-p a100 --gpus=4', not \"%s\"",
                     text);
}

/* The tasks of an array that submit does not know of would each want the whole sweep. */
static bool check_array(const struct submit_job *job, const struct strings *options,
                        struct error *error) {
    if (!sbatch_options_find(options, "array", 'a'))
        return true;
    if (submit_parts(job))
        return error_set(
            error,
            "--array is among the options for sbatch; give it to submit itself, as --array N");
    log_warning(
        "sbatch's --array does not share the sweep among its tasks; submit's own --array N does");
    return true;
}

/* The user's options follow ours, to override them. */
bool sbatch_command_build(const struct submit_job *job, const char *on, struct strings *words,
                          struct error *error) {
    struct strings own = {0}, options = {0};
    struct gpu_request gpus;
    bool ok = sbatch_options_split(on, &own, error) && check_on(on, &own, error);
    strings_add_all(&options, job->sbatch_options);
    strings_add_all(&options, &own);
    strings_add(words, "sbatch");
    strings_add(words, "--parsable");
    ok = ok && check_array(job, &options, error) &&
         add_resources(job, &own, &options, &gpus, words, error);
    if (ok) {
        if (job->array)
            strings_take(words, job->array_limit ? text_format("--array=0-%d%%%d", job->array - 1,
                                                               job->array_limit)
                                                 : text_format("--array=0-%d", job->array - 1));
        strings_add_all(words, &options);
        add_script(job, words);
        default_memory_add(&options, gpus, job->dry_run, words);
    }
    strings_free(&options);
    strings_free(&own);
    return ok;
}

bool sbatch_command_try(const struct strings *words, const char *option, struct error *error) {
    struct strings trial = {0};
    struct text reply = {0};
    strings_add_all(&trial, words);
    if (option)
        strings_insert(&trial, 1, option);
    strings_insert(&trial, 1, "--test-only");
    bool accepted = child_capture(trial.at, SUBMIT_TIMEOUT_S, &reply, error);
    free(reply.data);
    strings_free(&trial);
    return accepted;
}
