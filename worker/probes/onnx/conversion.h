/* Has the Python probe's converter export a model, or change a file's precision. The converter
 * caches what it makes, and sees to it that one worker of a job does the work while the others
 * wait: see batchsweep_probe/convert/. */
#ifndef BATCHSWEEP_ONNX_CONVERSION_H
#define BATCHSWEEP_ONNX_CONVERSION_H

#include "worker/probes/inputs/model_inputs.h"
#include "worker/probes/kit/probe.h"

/* It owns the converter's answers, and so what the functions return. They return NULL on failure.
 */
struct conversion {
    const struct probe_load *load;
    double deadline;
    cJSON *answers;
};

struct conversion conversion_start(const struct probe_load *load);

/* Runs the model's Python code, or that of its group's source. The answer has the source's
 * `input_names`, a file of `inputs` whose last `check_items` are for the output check, and how many
 * of those are `given_items`. For a model that is not a file, it has its export's `file` and
 * `batch_dim`. */
const cJSON *conversion_read_source(struct conversion *conversion, struct reply *reply);

/* The path of the fp32 file's form in `dtype`. The user's samples, if any, calibrate int8. */
const char *conversion_change_precision(struct conversion *conversion, const char *path,
                                        const char *dtype, const struct model_inputs *inputs,
                                        struct reply *reply);

/* Gives the reply the answer's warning, if it has one, in place of its own. The source's curve has
 * the earlier one too. */
void conversion_warn(const cJSON *answer, struct reply *reply);

void conversion_free(struct conversion *conversion);

#endif
