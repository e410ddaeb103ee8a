/* Reads the options that the user gives for sbatch, to learn what submit must add to them. */
#ifndef BATCHSWEEP_SUBMIT_SBATCH_OPTIONS_H
#define BATCHSWEEP_SUBMIT_SBATCH_OPTIONS_H

#include "common/util/text.h"

/* Appends the words of an --on. Quotes group them as in a shell, and nothing is expanded. */
bool sbatch_options_split(const char *text, struct strings *words, struct error *error);

/* The last value of an option, in any of sbatch's spellings; NULL if it is absent. The letter may
 * be 0. Options after ":" are those of a heterogeneous job's other components, and do not count. */
const char *sbatch_options_find(const struct strings *words, const char *name, char letter);

/* N of [TYPE:]N, up to a comma; -1 if it has another form. */
int sbatch_options_count(const char *gpus);

struct gpu_request {
    int count;        /* 0 if the options ask for no GPU */
    bool per_node;    /* or else for the whole job */
    const char *gpus; /* [TYPE:]N of the latter, borrowed */
};

/* Reads --gres, --gpus-per-node, --gpus, and --gpus-per-task with --ntasks. */
struct gpu_request sbatch_options_gpus(const struct strings *words);

#endif
