#include "common/spec/keys.h"

#include "common/records/dtype.h"

#define WORDS(...)                                                                                 \
    (&(const struct shape){SHAPE_WORD, .words = (const char *const[]){__VA_ARGS__, NULL}})
#define EITHER(...)                                                                                \
    (&(const struct shape){SHAPE_EITHER,                                                           \
                           .choices = (const struct shape *const[]){__VA_ARGS__, NULL}})
#define RECORD(...)                                                                                \
    (&(const struct shape){SHAPE_RECORD, .keys = (const struct key[]){__VA_ARGS__, {0}}})
#define INTEGER(low, high) (&(const struct shape){SHAPE_INTEGER, .min = (low), .max = (high)})
#define NUMBER(low, high) (&(const struct shape){SHAPE_NUMBER, .min = (low), .max = (high)})
#define LIST(of, low, high) (&(const struct shape){SHAPE_LIST, (low), (high), .element = (of)})
#define ONE_OR_LIST(of, high) (&(const struct shape){SHAPE_LIST, 1, (high), (of), .bare = true})
#define MAP(of, high) (&(const struct shape){SHAPE_MAP, .max = (high), .element = (of)})
#define PLAIN(shape_kind) (&(const struct shape){.kind = (shape_kind)})

enum {
    LONGEST_LIST = 4096,
    MAX_BACKENDS = 64,
    MAX_DIMS = 64,
    MAX_GPUS = 65536,
    LAST_AXIS = 31,
    GENERATING_KINDS =
        1U << MODEL_HUB | 1U << MODEL_PYTHON | 1U << MODEL_SERVER | 1U << MODEL_COMMAND,
};

static const struct shape text = {SHAPE_TEXT, .min = 1};
static const struct shape dtype = {SHAPE_WORD, .words = dtype_names};
static const struct shape extent = {SHAPE_INTEGER, .min = 1, .max = INT32_MAX};
static const struct shape amount = {SHAPE_INTEGER, .min = 1, .max = 0x1p40};
static const struct shape flag = {SHAPE_BOOL, .literal = true};
static const struct shape seconds = {SHAPE_NUMBER, .min = 0.001, .max = 1e9};

/* A constant is a number, a boolean, or lists of them up to three deep. */
#define CONSTANT_OR(...) EITHER(NUMBER(-1e38, 1e38), &flag, __VA_ARGS__)
#define CONSTANT_LIST(...) LIST(CONSTANT_OR(__VA_ARGS__), 1, LONGEST_LIST)

#define BUDGET EITHER(NUMBER(1e-6, 1e9), PLAIN(SHAPE_NULL))
#define TOKENS ONE_OR_LIST(INTEGER(1, SPEC_MAX_TOKENS), SPEC_MAX_VARIANTS)

static const struct key settings[] = {
    {"backends", ONE_OR_LIST(&text, MAX_BACKENDS),
     .help = "the backends to measure; by default all that fit the model and the device"},
    {"batch_sizes", ONE_OR_LIST(&amount, SPEC_MAX_BATCH_SIZES),
     .help = "the only sizes to try; by default the search chooses"},
    {"max_batch_size", &amount, "the largest size to try", .fallback = "1048576"},
    {"measure", PLAIN(SHAPE_MEASURE), .help = "when a point has enough samples"},
    {"search", PLAIN(SHAPE_SEARCH), .help = "which batch size comes next, and when a curve ends"},
    {"latency_budget_ms", BUDGET,
     .help = "the recommendation's p99 must stay within it; null for none"},
    {"generate",
     EITHER(
         RECORD(
             {"prompt_tokens", TOKENS,
              .help = "the length of each prompt, by default 128; a list gives a variant each"},
             {"new_tokens", TOKENS,
              .help =
                  "the tokens to generate for each, by default 128; a list gives a variant each"}),
         PLAIN(SHAPE_BOOL)),
     "time text generation; the default for a server and a causal language model of the hub",
     .models = GENERATING_KINDS},
    {"ttft_budget_ms", BUDGET, "a limit on the p99 of the time to the first token; null for none",
     .models = GENERATING_KINDS},
    {"tpot_budget_ms", BUDGET, "a limit on the p99 of the time per later token; null for none",
     .models = GENERATING_KINDS},
    {"placement", WORDS("per_class", "per_device"),
     "whether the devices of a class share a curve, or each measures its own",
     .fallback = "\"per_class\""},
    {"gpus", ONE_OR_LIST(INTEGER(1, MAX_GPUS), LONGEST_LIST), "the device counts to try",
     .fallback = "[1]"},
    {"parallel", ONE_OR_LIST(WORDS("data", "tensor"), LONGEST_LIST),
     "how several devices share the work; a list gives a variant each", .fallback = "\"data\""},
    {"dtype", ONE_OR_LIST(&dtype, LONGEST_LIST),
     "the precision, by default the model's own or fp32; a list gives a variant each",
     .models = ~(1U << MODEL_SERVER)},
    {"mode", WORDS("inference", "train"),
     "train times the forward and the backward pass, in PyTorch", .fallback = "\"inference\"",
     .models = 1U << MODEL_PYTHON | 1U << MODEL_HUB},
    {"vary",
     MAP(LIST(EITHER(PLAIN(SHAPE_TEXT), NUMBER(-1e38, 1e38), &flag, PLAIN(SHAPE_OBJECT)), 1,
              SPEC_MAX_VARIANTS),
         MAX_DIMS),
     .help = "options to sweep, each with its list of values; every combination is a variant"},
    {"group", &text, .help = "models with the same group compete in one row, under this name"},
    {"weights", WORDS("pretrained", "random"),
     "random builds the model from its configuration alone", .fallback = "\"pretrained\"",
     .models = 1U << MODEL_HUB},
    {"revision", &text, "the repository's branch, tag or commit", .fallback = "\"main\"",
     .models = 1U << MODEL_HUB},
    {"trust_remote_code", PLAIN(SHAPE_BOOL), "whether the repository's own Python code may run",
     .fallback = "false", .models = 1U << MODEL_HUB},
    {"dims", MAP(ONE_OR_LIST(INTEGER(0, INT32_MAX), SPEC_MAX_VARIANTS), MAX_DIMS),
     "the sizes of the other dynamic axes, by name; a list gives a variant each",
     .for_inputs = true},
    {"batch_dim",
     EITHER(INTEGER(0, LAST_AXIS),
            MAP(EITHER(INTEGER(0, LAST_AXIS), PLAIN(SHAPE_NULL)), LONGEST_LIST)),
     "the batch axis of all inputs, or of each by name; null for an input without one; by default "
     "inferred for an ONNX model, else 0",
     .for_inputs = true},
    {"constants", MAP(CONSTANT_OR(CONSTANT_LIST(CONSTANT_LIST(CONSTANT_LIST(NULL)))), LONGEST_LIST),
     "fixed values of inputs, by name: one value for every element, or a list of one item's",
     .for_inputs = true},
    {"inputs",
     EITHER(&text, RECORD({"file", &text, "a .npy, .npz or HDF5 file", .required = true},
                          {"names", MAP(&text, LONGEST_LIST),
                           .help = "the model's input for each name in it"})),
     "a file of real samples; by default inputs are generated", .for_inputs = true},
    {"unpack", &text, "a function that turns a dataloader's item into the model's arguments",
     .models = 1U << MODEL_PYTHON},
    {"files", ONE_OR_LIST(&text, LONGEST_LIST),
     .help = "further files, or patterns of them, whose change makes a curve out of date"},
    {"baseline", &text,
     .help = "the backend that speedups and the output check refer to; for speedups by default "
             "torch-compile where present, else the first"},
    {"device_classes", ONE_OR_LIST(&text, LONGEST_LIST),
     .help = "patterns of the classes that the model runs on; by default all"},
    {"launcher", LIST(PLAIN(SHAPE_TEXT), 0, LONGEST_LIST),
     "words put before the probe's command, such as a container's", .for_canary = true},
    {"options", PLAIN(SHAPE_OBJECT), "passed to the backend as they are", .fallback = "{}",
     .for_canary = true},
    {"tolerance",
     EITHER(RECORD({"atol", NUMBER(0, 1e30), .help = "the absolute tolerance"},
                   {"rtol", NUMBER(0, 1e30), .help = "the relative tolerance"}),
            NUMBER(0, 1e30), PLAIN(SHAPE_BOOL)),
     .help = "the output check's limit on the error, or its absolute and relative tolerance; by "
             "default the dtype's; false for no check"},
    {"load_timeout_s", &seconds, "the watchdog for loading a model and for preparing a batch",
     .fallback = "1800", .for_canary = true},
    {"point_timeout_s", &seconds, "the watchdog for a point's samples", .fallback = "600",
     .for_canary = true},
    {"memory_limit_mb", NUMBER(1, 1e9),
     "a CPU probe's memory in MiB; by default its share of the job's", .for_canary = true},
    {0},
};

static const struct key model_keys[] = {
    [MODEL_ONNX] = {"onnx", &text,
                    .help = "a .onnx or .ort file, or a pattern that gives a model each"},
    [MODEL_BMM] = {"bmm",
                   RECORD({"m", &extent, "the rows of the result", .required = true},
                          {"k", &extent, "the inner size", .required = true},
                          {"n", &extent, "the columns of the result", .required = true}),
                   .help = "the product of [batch, m, k] and [batch, k, n]"},
    [MODEL_MLP] = {"mlp",
                   RECORD({"layers", LIST(&extent, 2, LONGEST_LIST),
                           "the widths, from the input to the output", .required = true}),
                   .help = "dense layers with ReLU between them"},
    [MODEL_ALLREDUCE] = {"allreduce",
                         RECORD({"bytes_per_item", &amount, "the message's size at batch 1",
                                 .required = true}),
                         .help = "a sum over several GPUs"},
    [MODEL_PYTHON] = {"python", &text,
                      .help = "file.py:function or module:function, which returns the model and a "
                              "sample"},
    [MODEL_COMMAND] = {"command", LIST(PLAIN(SHAPE_TEXT), 1, LONGEST_LIST),
                       .help = "a program that speaks the probe protocol, and its arguments"},
    [MODEL_COPY] = {"copy",
                    RECORD({"bytes_per_item", &amount, "the size at batch 1", .required = true},
                           {"direction", WORDS("device", "to_device", "to_host"),
                            "within the device, or between it and the host",
                            .fallback = "\"device\""}),
                    .help = "a copy of memory"},
    [MODEL_HUB] = {"hub", &text,
                   .help = "a transformers or timm model: ORG/NAME on Hugging Face, or a folder"},
    [MODEL_SERVER] =
        {"server", LIST(PLAIN(SHAPE_TEXT), 1, LONGEST_LIST),
         .help = "the command of an OpenAI-compatible server, in which {port} is replaced"},
    [MODEL_KIND_COUNT] = {"name", &text,
                          .help = "the model's name in results; by default from its file, function "
                                  "or kind"},
    {0},
};

static const struct key spec_keys[] = {
    {"models", LIST(PLAIN(SHAPE_MODEL), 1, SPEC_MAX_MODELS), "the models to sweep",
     .required = true},
    {"canary", EITHER(PLAIN(SHAPE_MODEL), PLAIN(SHAPE_BOOL)),
     .help = "a model that each device measures first, to find slow ones, or false; by default a "
             "built-in one on GPUs"},
    {"$schema", &text, .help = "for editors; it has no effect"},
    {0},
};

const struct shape keys_of_spec = {SHAPE_RECORD, .keys = spec_keys, .more_keys = settings};
const struct shape keys_of_model = {SHAPE_RECORD, .keys = model_keys, .more_keys = settings};

bool keys_apply(const struct key *key, enum model_kind kind) {
    return key->for_inputs ? model_kinds[kind].takes_inputs
                           : !key->models || key->models >> kind & 1U;
}

cJSON *keys_copy_value(const cJSON *entry, const char *name) {
    const cJSON *value = json_get(entry, name);
    return value ? cJSON_Duplicate(value, true)
                 : cJSON_Parse(shape_find_key(&keys_of_spec, name)->fallback);
}

double keys_number(const cJSON *entry, const char *name) {
    return json_number(entry, name, strtod(shape_find_key(&keys_of_spec, name)->fallback, NULL));
}

void keys_set_all(cJSON *object, const cJSON *values, bool replace) {
    const cJSON *value;
    cJSON_ArrayForEach (value, values)
        if (replace || !json_get(object, value->string))
            json_set(object, value->string, cJSON_Duplicate(value, true));
}

bool keys_normalize_backends(cJSON *member, struct fault *fault) {
    if (!member)
        return true;
    struct strings names = backend_names(~0U);
    const struct shape name = {SHAPE_WORD, .words = (const char *const *)names.at};
    bool ok = shape_normalize(cJSON_IsArray(member) ? ONE_OR_LIST(&name, MAX_BACKENDS) : &name,
                              member, member->string, &(struct shape_check){.fault = fault});
    strings_free(&names);
    return ok;
}
