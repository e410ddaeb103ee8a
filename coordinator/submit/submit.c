#include "coordinator/submit/submit.h"

#include <stdio.h>
#include <stdlib.h>

#include "common/spec/operand.h"
#include "common/util/child.h"
#include "common/util/file.h"
#include "common/util/log.h"
#include "coordinator/store/disk.h"
#include "coordinator/store/store.h"

static const double SLURM_TIMEOUT_S = 120;

static void add_option(struct strings *words, const char *name, char *value) {
    strings_add(words, name);
    strings_take(words, value);
}

/* The user's options follow ours, to override them. Paths become absolute, because those options
 * may start the job in another folder. */
static void build_command(const struct submit_job *job, const char *output, struct strings *words) {
    strings_add(words, "sbatch");
    strings_add(words, "--parsable");
    strings_take(words, text_format("--nodes=%d", job->nodes));
    strings_take(words, text_format("--ntasks-per-node=%d", job->tasks_per_node));
    strings_take(words, text_format("--cpus-per-task=%d", job->cpus_per_task));
    if (job->gpus_per_node)
        strings_take(words, text_format("--gres=gpu:%s", job->gpus_per_node));
    strings_add_all(words, job->sbatch_options);

    strings_take(words, path_installed("share/batchsweep/slurm/batchsweep.sbatch"));
    add_option(words, "--batchsweep", path_installed("bin/batchsweep"));
    if (job->launcher)
        add_option(words, "--launcher", text_copy(job->launcher));
    if (job->max_restarts >= 0)
        add_option(words, "--max-restarts", text_format("%d", job->max_restarts));
    if (job->max_requeues >= 0)
        add_option(words, "--max-requeues", text_format("%d", job->max_requeues));

    for (size_t i = 0; i < job->inputs->count; i++) {
        const char *input = job->inputs->at[i];
        strings_take(words, operand_kind(input) == OPERAND_IMPORT ? text_copy(input)
                                                                  : path_absolute(input));
    }
    strings_take(words, text_format("--output=%s", output));
    strings_add_all(words, &job->run_flags);
}

/* `job_file` holds the id of the last job that was submitted for this output. */
static bool check_no_job(const char *output, const char *job_file, struct error *error) {
    struct text job = {0}, queue = {0};
    struct error absent = {0};
    bool ok = true;
    if (file_read(job_file, 64, &job, &absent)) {
        char *argv[] = {"squeue", "--noheader", "--all", "--format=%i", NULL};
        char *line = text_format("\n%s\n", job.data);
        text_add(&queue, "\n");
        ok = child_capture(argv, SLURM_TIMEOUT_S, &queue, error);
        if (ok && strstr(queue.data, line))
            ok = error_set(error,
                           "%s is in use by Slurm job %s, which is queued or running: wait for it, "
                           "`scancel %s`, or choose another file with -o",
                           output, job.data, job.data);
        free(line);
    }
    free(queue.data);
    free(job.data);
    return ok;
}

static void print_quoted(const struct strings *words) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
                                "-_=+:,./@%";
    for (size_t i = 0; i < words->count; i++) {
        const char *word = words->at[i];
        const char *quote = *word && !word[strspn(word, plain)] ? "" : "'";
        fputs(quote, stdout);
        for (; *word; word++)
            printf("%s%c", *word == '\'' ? "'\\'" : "", *word); /* ' becomes '\'' */
        printf("%s%c", quote, i + 1 < words->count ? ' ' : '\n');
    }
}

static bool call_sbatch(const struct strings *words, const char *output, const char *job_file,
                        struct error *error) {
    struct text reply = {0};
    char *folder = path_folder(job_file);
    bool ok = file_make_folders(folder, error) &&
              child_capture(words->at, SLURM_TIMEOUT_S, &reply, error);
    /* With --parsable, sbatch prints JOB or JOB;CLUSTER, and with --test-only nothing. */
    const char *job = ok ? reply.data + strcspn(reply.data, "0123456789") : "";
    int length = (int)strspn(job, "0123456789");
    if (length) {
        printf("%.*s\n", length, job);
        log_info("Submitted job %.*s. Follow it with: batchsweep status %s", length, job, output);
        ok = file_replace(job_file, job, (size_t)length, error);
    }
    free(folder);
    free(reply.data);
    return ok;
}

bool submit_job(const struct submit_job *job, struct error *error) {
    char *output = path_absolute(job->output), *job_file = disk_beside(output, "job");
    struct strings words = {0};
    build_command(job, output, &words);
    bool ok = check_no_job(job->output, job_file, error);
    char *owner = store_owner(job->output);
    if (owner)
        ok = error_set(
            error,
            "%s is in use by a running sweep (%s): wait for it, or choose another file with -o",
            job->output, owner);
    else if (ok && job->dry_run)
        print_quoted(&words);
    else if (ok)
        ok = call_sbatch(&words, job->output, job_file, error);
    strings_free(&words);
    free(owner);
    free(job_file);
    free(output);
    return ok;
}
