/* A curve as a model for Triton's ONNX Runtime backend, or the reason why it cannot be one. */
#ifndef BATCHSWEEP_EXPORT_CANDIDATE_H
#define BATCHSWEEP_EXPORT_CANDIDATE_H

#include "coordinator/analysis/decision.h"
#include "coordinator/export/measured_file.h"
#include "coordinator/export/signature.h"

#define CANDIDATE_FILE "model.onnx" /* the name that Triton looks for */

/* It owns all but its curve. */
struct candidate {
    const struct rated_curve *rated;
    cJSON *settings;  /* the model's entry as the probe got it */
    char *unloadable; /* why Triton cannot load it; NULL if it can */
    char *lost;       /* why the measured file cannot be had, which matters only if it is chosen */
    char *path;
    struct strings weights; /* its external files, relative to its folder */
    struct signature signature;
    int64_t max_batch; /* up to which every measured size was right; 0 if Triton cannot batch it */
};

struct candidate candidate_of(const struct rated_curve *rated, struct file_search *search);
void candidate_free(struct candidate *candidate);

/* Why no curve of its row can be exported, whatever its backend; else NULL. */
const char *candidate_why_unserved(const struct rated_curve *rated);

#endif
