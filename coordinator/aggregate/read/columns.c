#include "coordinator/aggregate/read/columns.h"

#include <ctype.h>

#include "common/records/variant.h"

// clang-format off
const char *const default_model_columns[] = {"suite", "model_name", "dims", NULL};
const char *const default_keys[] = {
    "architecture", "machine", "processor", "processor_name", "device_class", "device",
    "device_name", "gpus", "parallel", "dtype", "variant_mode", "variant_options", "variant_generate",
    "dynamic", "flag_fake_tensor", "flag_no_grad",
    "flag_training", "strategy", "version_python", "version_onnx", "version_onnxruntime",
    "version_onnxscript", "version_tag", "version_torch", "version_transformers", "version_monai",
    "version_timm", "exporter", "opt_patterns", "rtopt", NULL};
const char *const default_column_keys[] = {
    "exporter", "opt_patterns", "dtype", "dynamic", "rtopt", NULL};
const char *const default_report_on[] = {
    "speedup*", "status_*", "discrepancies_*", "time_*", "throughput*", "best_throughput",
    "tokens_per_s*", "batch_*", "recommended_batch", "best_batch", "max_batch", "memory_*", "mem_*",
    "onnx_*", "op_*", "config_*", "ERR_*", NULL};
// clang-format on

/* The first match applies. */
static const struct {
    const char *pattern;
    enum column_kind kind;
    enum column_set set;
} known[] = {
    {"speedup", KIND_NUMBER, COLUMNS_SUMMARY},
    {"time_latency", KIND_NUMBER, COLUMNS_SUMMARY},
    {"time_latency_eager", KIND_NUMBER, COLUMNS_SUMMARY},
    {"discrepancies_abs", KIND_NUMBER, COLUMNS_SUMMARY},
    {"run_ok", KIND_SWITCH, COLUMNS_SUMMARY},
    {"output_ok", KIND_SWITCH, COLUMNS_SUMMARY},
    {"date", KIND_DATE, COLUMNS_SUMMARY},
    {"date_start", KIND_DATE, COLUMNS_SUMMARY},
    {"timestamp", KIND_DATE, COLUMNS_SUMMARY},
    {"discrepancies_dynamic_abs", KIND_NUMBER, COLUMNS_METRICS},
    {"time_export_success", KIND_NUMBER, COLUMNS_METRICS},
    {"time_warmup_first_iteration", KIND_NUMBER, COLUMNS_METRICS},
    {"TIME_ITER", KIND_NUMBER, COLUMNS_METRICS},
    {"discrepancies_*", KIND_MEASURE, COLUMNS_METRICS},
    {"memory_*", KIND_MEASURE, COLUMNS_METRICS},
    {"mema_*", KIND_MEASURE, COLUMNS_METRICS},
    {"onnx_weight_size_*", KIND_MEASURE, COLUMNS_METRICS},
    {"throughput", KIND_MEASURE, COLUMNS_METRICS},
    {"tokens_per_s*", KIND_MEASURE, COLUMNS_METRICS},
    {"recommended_batch", KIND_MEASURE, COLUMNS_METRICS},
    {"ERR_export", KIND_LABEL, COLUMNS_METRICS},
    {"ERR_*", KIND_LABEL, COLUMNS_METRICS},
    {"folder", KIND_LABEL, COLUMNS_ALL},
    {"file_date", KIND_LABEL, COLUMNS_ALL},
    {"STEP", KIND_LABEL, COLUMNS_ALL},
    {"speedup_*", KIND_MEASURE, COLUMNS_ALL},
    {"time_*", KIND_MEASURE, COLUMNS_ALL},
    {"dynamic", KIND_SWITCH, COLUMNS_ALL},
    {"rtopt", KIND_SWITCH, COLUMNS_ALL},
    {"flag_*", KIND_SWITCH, COLUMNS_ALL},
    {"version*", KIND_LABEL, COLUMNS_ALL},
};

static const char *const aliases[][2] = {
    {"model", "model_name"}, {"backend", "exporter"}, {"version", "version_python"}};

/* Takes the next byte, or a full-width form of ASCII (U+FF01 to U+FF5E) as East Asian keyboards
 * type it. It does not pass the end. */
static char take_folded(const char **text) {
    const unsigned char *at = (const unsigned char *)*text;
    bool wide = at[0] == 0xEF && ((at[1] == 0xBC && at[2] > 0x80 && at[2] <= 0xBF) ||
                                  (at[1] == 0xBD && at[2] >= 0x80 && at[2] <= 0x9E));
    int letter = wide ? ' ' + (at[1] & 1) * 64 + (at[2] & 63) : at[0];
    *text += wide ? 3 : letter != 0;
    return (char)(letter == ' ' || letter == '-' ? '_' : tolower(letter));
}

char *columns_fold(const char *name) {
    char *folded = text_copy(name);
    for (char *at = folded; (*at = take_folded(&name)); at++)
        continue;
    return folded;
}

bool columns_match(const char *pattern, const char *name) {
    while (*pattern && !(pattern[0] == '*' && !pattern[1]))
        if (take_folded(&pattern) != take_folded(&name))
            return false;
    return *pattern || !*name;
}

const char *columns_among(const char *const *patterns, const char *name) {
    while (*patterns && !columns_match(*patterns, name))
        patterns++;
    return *patterns;
}

static const char *partner(const char *name, size_t side) {
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        if (columns_match(aliases[i][side], name))
            return aliases[i][!side];
    return NULL;
}

const char *columns_canonical(const char *name) {
    return partner(name, 0);
}

const char *columns_alias(const char *name) {
    return partner(name, 1);
}

const char *columns_required(const struct aggregate_options *options) {
    const struct strings *given = &options->model_columns;
    return given->count ? given->at[given->count - 1] : "model_name";
}

struct column_info columns_info(const struct aggregate_options *options, const char *name) {
    struct column_info info = {.set = COLUMNS_ALL};
    for (size_t i = 0; i < COUNT_OF(known) && !info.standard_name; i++)
        if (columns_match(known[i].pattern, name))
            info =
                (struct column_info){known[i].pattern, COLUMN_PLAIN, known[i].kind, known[i].set};
    const char *model = columns_among(COLUMNS_LIST(options, model_columns), name);
    const char *key = columns_among(COLUMNS_LIST(options, keys), name);
    if (!key && options->more_keys.count)
        key = columns_among((const char *const *)options->more_keys.at, name);
    if (!key && options->column_keys.count) /* only a key can be pivoted across */
        key = columns_among(COLUMNS_LIST(options, column_keys), name);
    if (model)
        info = (struct column_info){model, COLUMN_MODEL, KIND_LABEL, COLUMNS_SUMMARY};
    else if (key)
        info = (struct column_info){key, COLUMN_KEY, info.kind, COLUMNS_SUMMARY};
    else if (info.set == COLUMNS_ALL && options->report_on.count &&
             columns_among(COLUMNS_LIST(options, report_on), name))
        info.set = COLUMNS_METRICS;
    if (info.standard_name && strchr(info.standard_name, '*'))
        info.standard_name = NULL;
    return info;
}
