#include "common/records/records.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/util/hash.h"

const char *const run_outcome_names[] = {"running", "done",   "finding", "stopped",
                                         "failed",  "killed", NULL};
const char *const device_kind_names[] = {"cpu", "gpu", NULL};
const char *const device_state_names[] = {"working", "spare",  "slow", "retired",
                                          "frozen",  "failed", NULL};
const char *const curve_kind_names[] = {"sweep", "canary", "left_out", NULL};
const char *const curve_status_names[] = {"partial", "complete", "failed", NULL};
const char *const point_role_names[] = {"search", "confirm", "surplus", NULL};
const char *const point_status_names[] = {"ok",      "unstable", "oom",   "crashed",
                                          "timeout", "failed",   "wrong", NULL};
const char *const point_flag_names[] = {"unsettled",  "fresh",     "at_load",   "unsupported",
                                        "superseded", "throttled", "disturbed", "unchecked",
                                        "sustained",  "fatal",     "dependent", NULL};

#define OF_RUN(...) FIELD_OF(run, __VA_ARGS__)
#define OF_DEVICE(...) FIELD_OF(device, __VA_ARGS__)
#define OF_CURVE(...) FIELD_OF(curve, __VA_ARGS__)
#define OF_POINT(...) FIELD_OF(point, __VA_ARGS__)
#define OF_TASK_RECORD(...) FIELD_OF(task_record, __VA_ARGS__)
#define OF_PROGRESS(...) FIELD_OF(progress, __VA_ARGS__)

RECORD_DEFINE(run, RUN_FIELDS(OF_RUN));
RECORD_DEFINE(device, DEVICE_FIELDS(OF_DEVICE));
RECORD_DEFINE(curve, CURVE_FIELDS(OF_CURVE));
RECORD_DEFINE(point, POINT_FIELDS(OF_POINT));
RECORD_DEFINE_AS(task_record, "flight", TASK_RECORD_FIELDS(OF_TASK_RECORD));
RECORD_DEFINE(progress, PROGRESS_FIELDS(OF_PROGRESS));

#define POINT_VERDICT_FIELDS(F)                                                                    \
    F(TEXT, id, NULL, "")                                                                          \
    F(CHOICE, status, point_status_names, "")                                                      \
    F(FLAGS, flags, point_flag_names, "")                                                          \
    F(REAL, discrepancy, NULL, "")                                                                 \
    F(REAL, output_error, NULL, "")                                                                \
    F(TEXT, message, NULL, "")

static const struct field verdict_fields[] = {POINT_VERDICT_FIELDS(OF_POINT)};
static const struct field summary_fields[] = {POINT_VERDICT_FIELDS(OF_POINT)
                                                  POINT_SUMMARY_FIELDS(OF_POINT)};
const struct record_type point_verdict_type = {"verdict", sizeof(struct point), verdict_fields,
                                               COUNT_OF(verdict_fields)};
const struct record_type point_summary_type = {"summary", sizeof(struct point), summary_fields,
                                               COUNT_OF(summary_fields)};

void curve_set_versions(struct curve *curve, const char *versions) {
    record_set_text(&curve->versions, versions);
    record_set_text(&curve->fingerprint, hash_format("%s %s", curve->setup, versions).hex);
}

struct place place_of(const char *host, const char *device) {
    struct place place;
    bool named = text_starts_with(device, host) && device[strlen(host)] == '/';
    snprintf(place.text, sizeof place.text, "%s%s%s", named ? "" : host, named ? "" : " ", device);
    return place;
}

void point_set_device(struct point *point, const struct device *device) {
    point->rank = device->rank;
    record_set_text(&point->host, device->host);
    record_set_text(&point->device, device->device);
}

char *curve_identity(const struct curve *curve) {
    return text_format("%d\x1f%s\x1f%s\x1f%s\x1f%s\x1f%" PRId64 "\x1f%s",
                       curve->kind == CURVE_CANARY, curve->model, curve->variant, curve->backend,
                       curve->device_class, curve->gpus, curve->device);
}

char *curve_label(const struct curve *curve) {
    char *variant = variant_label(curve->variant);
    struct text label = {0};
    text_addf(&label, "%s%s%s / %s", curve->model, *variant ? " " : "", variant, curve->backend);
    if (curve->gpus > 1)
        text_addf(&label, " x%" PRId64, curve->gpus);
    free(variant);
    return text_take(&label);
}

struct lengths curve_lengths(const struct curve *curve) {
    cJSON *variant = cJSON_Parse(curve->variant);
    const cJSON *given = json_get(variant, variant_axes[VARIANT_GENERATE].name);
    struct lengths lengths = {json_integer(given, "prompt_tokens", 0),
                              json_integer(given, "new_tokens", 0)};
    cJSON_Delete(variant);
    return lengths.new_tokens > 0 ? lengths : (struct lengths){0};
}
