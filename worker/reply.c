#include "worker/reply.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <sys/wait.h>

#include "common/outputs/rows.h"
#include "common/util/child.h"
#include "common/util/json.h"
#include "worker/reaper/reaper.h"

/* From a picosecond to some thirty years, so that no statistic overflows. */
static const double MIN_MS = 1e-9, MAX_MS = 1e12;

enum {
    OPTIONAL_VALUE_LIMIT = 16 << 10
};

struct reply *reply_failure(enum reply_error error, const char *format, ...) {
    struct text message = {0};
    TEXT_ADD_ARGUMENTS(&message, format);
    char *printable = text_printable(message.data);
    struct reply *reply = record_new(&reply_type);
    reply->error = error;
    record_set_text(&reply->message, printable);
    free(printable);
    free(message.data);
    return reply;
}

/* Unless the list holds exactly `count` times, the series stays empty and the result is false. */
static bool read_times(const cJSON *list, int64_t count, double min, struct series *times) {
    const cJSON *item;
    bool ok = cJSON_IsArray(list) && cJSON_GetArraySize(list) == count;
    cJSON_ArrayForEach (item, list) {
        ok = ok && cJSON_IsNumber(item) && item->valuedouble >= min && item->valuedouble <= MAX_MS;
        vec_push(times, item->valuedouble);
    }
    times->count = ok ? times->count : 0;
    return ok;
}

static bool read_first_tokens(const cJSON *list, struct reply *reply) {
    bool ok = read_times(list, (int64_t)reply->latencies_ms.count, MIN_MS, &reply->first_token_ms);
    for (size_t i = 0; ok && i < reply->first_token_ms.count; i++)
        ok = reply->first_token_ms.at[i] <= reply->latencies_ms.at[i];
    return ok;
}

/* False if the list holds anything but numbers and nulls. */
static bool read_output(const cJSON *list, struct series *values) {
    int stride = (cJSON_GetArraySize(list) + REPLY_OUTPUT_LIMIT - 1) / REPLY_OUTPUT_LIMIT,
        index = 0;
    const cJSON *item;
    cJSON_ArrayForEach (item, list) {
        if (!cJSON_IsNumber(item) && !cJSON_IsNull(item))
            return false;
        if (stride <= 1 || index++ % stride == 0)
            vec_push(values, cJSON_GetNumberValue(item));
    }
    return !list || cJSON_IsArray(list);
}

/* The limit on an output's elements keeps the arithmetic on its indices exact. */
static bool read_shapes(const cJSON *list, struct reply *reply) {
    const cJSON *shape, *size;
    cJSON_ArrayForEach (shape, list) {
        double elements = 1;
        if (!cJSON_IsArray(shape))
            return false;
        cJSON_ArrayForEach (size, shape) {
            elements *= fmax(size->valuedouble, 1);
            if (!json_is_integer(size) || size->valuedouble < 0 || elements > 1e15)
                return false;
            vec_push(&reply->dims, size->valuedouble);
        }
        vec_push(&reply->ranks, cJSON_GetArraySize(shape));
    }
    return cJSON_IsArray(list);
}

static bool read_values(const cJSON *list, size_t count, struct series *values) {
    const cJSON *item;
    cJSON_ArrayForEach (item, list) {
        const char *word = cJSON_IsString(item) ? item->valuestring : "";
        double value = text_equal(word, "inf")    ? INFINITY
                       : text_equal(word, "-inf") ? -INFINITY
                                                  : cJSON_GetNumberValue(item);
        if (isnan(value) && !cJSON_IsNull(item))
            return false;
        vec_push(values, fabs(value) > ROW_INFINITY ? copysign(ROW_INFINITY, value) : value);
    }
    return cJSON_IsArray(list) && values->count == count;
}

/* An optional text or object is dropped if it has the wrong type or an absurd size. Otherwise it is
 * made valid UTF-8, which is what the result file declares its strings to be. */
static void read_optional(const cJSON *item, cJSON_bool (*has_type)(const cJSON *),
                          const char **field) {
    if (!has_type(item))
        return;
    char *text = json_print(item), *printable = text_printable(text);
    cJSON *clean = strlen(printable) <= OPTIONAL_VALUE_LIMIT ? cJSON_Parse(printable) : NULL;
    if (clean && clean->child) {
        record_set_json(field, clean);
    } else {
        record_set_text(field, cJSON_GetStringValue(clean));
        cJSON_Delete(clean);
    }
    free(printable);
    free(text);
}

/* Reads an answer that claims success. The error says how it breaks the protocol. */
static bool read_success(const struct call *call, const cJSON *json, struct reply *reply,
                         struct error *error) {
    if (call->op == CALL_RUN &&
        !read_times(json_get(json, "latencies_ms"), call->count, MIN_MS, &reply->latencies_ms))
        return error_set(error, "latencies_ms must list %" PRId64 " number%s above zero",
                         call->count, text_plural(call->count));
    if (call->generates && !read_first_tokens(json_get(json, "first_token_ms"), reply))
        return error_set(error, "with `generate`, first_token_ms must list a time for each of "
                                "latencies_ms, above zero and not above it");
    if (call->op == CALL_OUTPUT && !(read_output(json_get(json, "first"), &reply->first) &&
                                     read_output(json_get(json, "last"), &reply->last)))
        return error_set(error, "first and last must be lists of numbers and nulls");
    if (call->op == CALL_INFER && !read_shapes(json_get(json, "shapes"), reply))
        return error_set(error, "shapes must be a list of lists of sizes");
    if (call->op == CALL_VALUES &&
        !read_values(json_get(json, "values"), call->indices.count, &reply->values))
        return error_set(error,
                         "values must hold a number, null, \"inf\" or \"-inf\" for each index");
    const cJSON *fixed = json_get(json, "fixed_batch");
    if (call->op == CALL_LOAD && fixed && !cJSON_IsNull(fixed) &&
        (reply->fixed_batch = json_integer(json, "fixed_batch", -1)) < 0)
        return error_set(error, "fixed_batch must be a whole number");
    if (call->op == CALL_GANG_ID)
        record_set_text(&reply->gang_id, json_text(json, "id", ""));
    read_times(json_get(json, "device_ms"), call->count, 0, &reply->device_ms);
    read_optional(json_get(json, "versions"), cJSON_IsObject, &reply->versions);
    read_optional(json_get(json, "notes"), cJSON_IsObject, &reply->notes);
    read_optional(json_get(json, "warning"), cJSON_IsString, &reply->warning);
    read_optional(json_get(json, "dtype"), cJSON_IsString, &reply->dtype);
    read_optional(json_get(json, "own_dtype"), cJSON_IsString, &reply->own_dtype);
    read_optional(json_get(json, "converted_file"), cJSON_IsString, &reply->converted_file);
    reply->inputs_digest = json_number(json, "inputs_digest", NAN);
    reply->memory_is_total = json_flag(json, "memory_is_total", false);
    reply->check_items = json_integer(json, "check_items", 0);
    reply->given_items = json_integer(json, "given_items", 0);
    reply->compile_ms = json_number(json, "compile_ms", NAN);
    reply->flops = json_number(json, "flops", NAN);
    reply->bytes = json_number(json, "bytes", NAN);
    reply->memory_bytes = json_integer(json, "memory_bytes", 0);
    return true;
}

static struct reply *read_failure(const struct call *call, const cJSON *json) {
    const char *kind = json_text(json, "error", "failed");
    enum reply_error error = text_equal(kind, "oom")           ? REPLY_OOM
                             : text_equal(kind, "unsupported") ? REPLY_UNSUPPORTED
                                                               : REPLY_FAILED;
    const char *message = json_text(json, "message", error == REPLY_OOM ? "out of memory" : kind);
    char *kept = text_abridge(message, OPTIONAL_VALUE_LIMIT);
    bool is_optional = call->op == CALL_OUTPUT || call->op == CALL_GANG_ID;
    struct reply *reply =
        error == REPLY_FAILED && is_optional
            ? reply_failure(error, "%s (in %s, to which a probe may answer \"unsupported\")", kept,
                            call_op_names[call->op])
            : reply_failure(error, "%s", kept);
    reply->fixed_batch = json_integer(json, "fixed_batch", 0);
    free(kept);
    return reply;
}

static cJSON *parse_whole(const char *line, size_t length) {
    const char *end = NULL;
    cJSON *json = cJSON_ParseWithLengthOpts(line, length, &end, false);
    for (; json && end < line + length; end++) {
        if (!isspace((unsigned char)*end)) {
            cJSON_Delete(json);
            return NULL;
        }
    }
    return json;
}

struct reply *reply_parse(const struct call *call, const char *line, size_t length) {
    cJSON *json = parse_whole(line, length);
    const cJSON *ok = json_get(json, "ok");
    struct reply *reply = cJSON_IsFalse(ok) ? read_failure(call, json) : record_new(&reply_type);
    struct error error = {0};
    if (!cJSON_IsBool(ok))
        error_record(&error, STATUS_BAD_INPUT, "expected one JSON object with \"ok\"");
    else if (cJSON_IsTrue(ok))
        read_success(call, json, reply, &error);
    cJSON_Delete(json);
    if (!error.status)
        return reply;
    record_free(&reply_type, reply);
    return reply_failure(REPLY_FAILED, "probe answered nonsense to %s (%s): %.*s",
                         call_op_names[call->op], error.message, (int)(length < 120 ? length : 120),
                         line);
}

/* The union of two comma-separated lists, as far as it fits the limit. */
static cJSON *join_parts(const char *list, const char *more) {
    struct text joined = {0};
    text_addf(&joined, ",%s%s", list, *list ? "," : "");
    for (size_t length; *more; more += length + (more[length] == ',')) {
        length = strcspn(more, ",");
        char *part = text_format(",%.*s,", (int)length, more);
        if (length && !strstr(joined.data, part) && joined.length + length <= OPTIONAL_VALUE_LIMIT)
            text_add(&joined, part + 1);
        free(part);
    }
    joined.data[joined.length > 1 ? joined.length - 1 : 1] = '\0';
    cJSON *string = cJSON_CreateString(joined.data + 1);
    free(joined.data);
    return string;
}

void reply_add_notes(const char **notes, const struct reply *reply, enum notes_rule rule) {
    if (!*reply->notes)
        return;
    cJSON *all = cJSON_Parse(**notes ? *notes : "{}"), *added = cJSON_Parse(reply->notes), *note;
    cJSON_ArrayForEach (note, added) {
        const cJSON *old = json_get(all, note->string);
        if (!old || rule == NOTES_REPLACE)
            json_set(all, note->string, cJSON_Duplicate(note, true));
        else if (cJSON_IsString(old) && cJSON_IsString(note))
            json_set(all, note->string, join_parts(old->valuestring, note->valuestring));
    }
    record_set_json(notes, all);
    cJSON_Delete(added);
}

static const char *last_lines(const char *text, int lines) {
    const char *at = text + strlen(text);
    while (at > text && isspace((unsigned char)at[-1]))
        at--;
    while (at > text && (at[-1] != '\n' || --lines > 0))
        at--;
    return at;
}

struct reply *reply_for_death(int wait_status, const char *tail) {
    /* Many runtimes abort where an allocation fails. */
    static const char *const signs[] = {"bad_alloc", "MemoryError", "out of memory",
                                        "Cannot allocate memory"};
    bool oom = false;
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        oom = oom || strcasestr(last_lines(tail, 3), signs[i]);
    const char *last = last_lines(tail, 1);
    last += strspn(last, " \t\r\n");
    int length = (int)strcspn(last, "\r\n");
    char *end = wait_status == REAPER_STILL_RUNNING
                    ? text_copy("closed its socket without replying")
                    : child_describe_end(wait_status);
    /* A job's memory cgroup kills without a word. */
    bool killed = WIFSIGNALED(wait_status) && WTERMSIG(wait_status) == SIGKILL;
    const char *advice = killed && getenv("SLURM_JOB_ID")
                             ? " (if the job ran out of memory, ask Slurm for more with --mem)"
                             : "";
    struct reply *reply = reply_failure(oom ? REPLY_OOM : REPLY_CRASHED, "probe %s%s%s%.*s", end,
                                        advice, length ? " after printing: " : "", length, last);
    free(end);
    return reply;
}
