/* A loaded ONNX model with one batch's tensors, for the CPU and the GPU backends. A backend reads
 * the fields, and stores each inference's results in output_values. */
#ifndef BATCHSWEEP_ONNX_MODEL_H
#define BATCHSWEEP_ONNX_MODEL_H

#include "worker/probes/inputs/model_inputs.h"
#include "worker/probes/onnx/conversion.h"
#include "worker/probes/onnx/footprints.h"
#include "worker/probes/onnx/runtime.h"

/* Start from {0}, and free it after a failure too. */
struct model {
    struct runtime runtime;
    const struct probe_load *load;
    struct conversion conversion;
    cJSON *entry;          /* the model's, with the inputs that its source gives it */
    const char *path;      /* of the file that runs */
    struct onnx_file file; /* before a change of precision, which keeps its inputs and outputs */
    const char *own_dtype, *dtype; /* that of `path`, and the one to run in */
    struct model_inputs inputs;
    const char **input_names, **output_names;
    OrtSession *session;
    size_t batch;
    struct footprints footprints;
    bool sought_built_in_batch;
    size_t built_in_batch;    /* 0 if there is none */
    OrtValue **input_values;  /* over the backend's buffers */
    OrtValue **output_values; /* of the last inference; NULL before it */
};

/* A backend's `start`, for a state that begins with its struct model. */
bool model_start(void *state, const struct probe_load *load, struct reply *reply);

/* Reads the file and plans its inputs, converting the model where the backend needs that. The
 * backend then checks the dtype and opens the session. */
bool model_read(struct model *model, struct reply *reply);
bool model_refuse_dtype(const struct model *model, struct reply *reply);

/* Fills in `placement`, unless it is NULL. May lower the options' optimization level. */
bool model_open_session(struct model *model, OrtSessionOptions *options,
                        struct placement *placement, struct reply *reply);
void model_close_session(struct model *model);

/* Releases the previous batch's values, after which the backend may free their buffers. */
void model_release_values(struct model *model);
void model_release_outputs(struct model *model);

bool model_begin_batch(struct model *model, size_t batch, struct reply *reply);
bool model_wrap_input(struct model *model, const struct input_tensor *tensor,
                      const OrtMemoryInfo *where, void *data, struct reply *reply);

/* Fills an input in host memory that belongs to *value, which it creates if that is NULL. Strings
 * can be nowhere else. */
bool model_fill_host_input(struct model *model, const struct input_tensor *tensor, OrtValue **value,
                           struct reply *reply);

/* Puts a failed inference's status in the reply with advice, releases it, and returns false. */
bool model_fail_run(struct model *model, OrtStatus *status, struct reply *reply);

void model_free(struct model *model);

#endif
