/* What a model is fed: each input's shape, from the file and the spec, and its values, generated or
 * from the user's samples. It knows nothing of ONNX Runtime. */
#ifndef BATCHSWEEP_INPUTS_MODEL_INPUTS_H
#define BATCHSWEEP_INPUTS_MODEL_INPUTS_H

#include "common/onnx/onnx_file.h"
#include "common/util/map.h"
#include "worker/probes/inputs/generator.h"
#include "worker/probes/inputs/samples/samples.h"

enum {
    FEED_NO_AXIS = -1,
    FEED_BATCH = -1 /* the size of an axis that follows the batch */
};

enum feed_values {
    FEED_REALS,
    FEED_INTEGERS,  /* below `amount` */
    FEED_POSITIONS, /* 0, 1, 2... along the last axis, starting again at `amount` */
    FEED_CONSTANT,  /* all `amount` */
    FEED_SAMPLES,
};

struct feed_input {
    const struct onnx_value *value;
    enum element element;
    int batch_axis;
    size_t rank;
    int64_t dims[ONNX_MAX_RANK];
    enum feed_values values;
    uint64_t amount;
    struct stream stream;
    struct array sample; /* has the batch axis, if the input has */
};

/* A named dynamic axis. */
struct feed_axis {
    const char *name;
    bool is_batch, is_other; /* whether it is some input's batch axis, and some other axis */
    int64_t size;            /* as an other axis; FEED_BATCH until it has one */
};

/* Start from {0}; feed_free frees it whether it loaded or not. */
struct feed {
    const struct onnx_file *file; /* borrowed */
    struct feed_input *inputs;
    size_t count;
    int batch_axis;      /* of the input that leads; where an output is likeliest to have it */
    int64_t fixed_batch; /* 0 if the model takes any */
    size_t items;        /* to draw from */
    struct samples samples;
    cJSON *default_dims; /* the sizes that were left to the probe; NULL if none was */
    VEC(struct feed_axis *) axes;
    struct map axes_by_name, inputs_by_name;
};

/* One input at one batch size. Sizes saturate at SIZE_MAX. */
struct feed_tensor {
    const struct feed_input *input;
    int64_t dims[ONNX_MAX_RANK];
    size_t batch, items; /* both 1 without a batch axis */
    size_t inner;        /* elements of the axes after the batch axis */
    size_t item_elements, elements, bytes;
};

/* `entry` is the model's in the spec, and must outlast the feed. */
bool feed_load(struct feed *feed, const struct onnx_file *file, const cJSON *entry,
               struct reply *reply);
void feed_free(struct feed *feed);

struct feed_tensor feed_tensor(const struct feed *feed, size_t index, size_t batch);

/* Writes `count` of the tensor's elements, from `first` on, so that it can be built in chunks. */
void feed_fill(const struct feed_tensor *tensor, size_t first, size_t count, void *out);

/* The steps of feed_load, in their order. */
bool feed_find_batch_axes(struct feed *feed, const cJSON *batch_dim, struct reply *reply);
bool feed_read_dims(struct feed *feed, const cJSON *dims, struct reply *reply);
bool feed_read_samples(struct feed *feed, const cJSON *inputs, struct reply *reply);
bool feed_size_axes(struct feed *feed, struct reply *reply);
void feed_choose_values(struct feed *feed);

/* For messages: "a", "b"; and [batch, 3]. The caller frees each. */
char *feed_print_names(const struct feed *feed);
char *feed_print_shape(const struct feed *feed, const struct feed_input *input);

#endif
