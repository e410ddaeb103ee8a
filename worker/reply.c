#include "worker/reply.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>

#include "common/util/child.h"
#include "common/util/memory.h"

/* From a picosecond to some thirty years, so that no statistic overflows. */
static const double MIN_MS = 1e-9, MAX_MS = 1e12;

enum {
    REMARK_LIMIT = 16 << 10
};

cJSON *reply_success(void) {
    cJSON *reply = cJSON_CreateObject();
    cJSON_AddTrueToObject(reply, "ok");
    return reply;
}

cJSON *reply_failure(const char *kind, const char *format, ...) {
    struct text message = {0};
    va_list args;
    va_start(args, format);
    text_vaddf(&message, format, args);
    va_end(args);
    char *printable = text_printable(message.data);
    cJSON *reply = cJSON_CreateObject();
    cJSON_AddFalseToObject(reply, "ok");
    cJSON_AddStringToObject(reply, "error", kind);
    cJSON_AddStringToObject(reply, "message", printable);
    free(printable);
    free(message.data);
    return reply;
}

static bool holds_times(const cJSON *list, int64_t count, double least) {
    const cJSON *item;
    cJSON_ArrayForEach (item, list) {
        if (!cJSON_IsNumber(item) || !(item->valuedouble >= least && item->valuedouble <= MAX_MS))
            return false;
        count--;
    }
    return cJSON_IsArray(list) && count == 0;
}

/* False if the list holds anything but numbers and nulls. */
static bool thin_output(cJSON *list) {
    int stride = (cJSON_GetArraySize(list) + REPLY_OUTPUT_LIMIT - 1) / REPLY_OUTPUT_LIMIT,
        index = 0;
    for (cJSON *item = cJSON_IsArray(list) ? list->child : NULL, *next; item; item = next) {
        next = item->next;
        if (!cJSON_IsNumber(item) && !cJSON_IsNull(item))
            return false;
        if (stride > 1 && index++ % stride)
            cJSON_Delete(cJSON_DetachItemViaPointer(list, item));
    }
    return !list || cJSON_IsArray(list);
}

/* Remarks are optional, so one of the wrong type or of absurd size is only dropped. The rest
 * become valid UTF-8, which the result file's strings are declared to be. */
static void vet_remark(cJSON *reply, const char *key, cJSON_bool (*fits)(const cJSON *)) {
    const cJSON *remark = json_get(reply, key);
    if (!remark)
        return;
    char *text = json_print(remark), *printable = text_printable(text);
    if (fits(remark) && strlen(printable) <= REMARK_LIMIT)
        json_set(reply, key, cJSON_Parse(printable));
    else
        cJSON_DeleteItemFromObjectCaseSensitive(reply, key);
    free(printable);
    free(text);
}

/* What is wrong with a reply that claims success, or NULL. The caller frees it. */
static char *find_fault(const cJSON *request, cJSON *reply) {
    const char *op = json_text(request, "op", "");
    int64_t count = json_integer(request, "count", 0);
    const cJSON *fixed = json_get(reply, "fixed_batch");
    if (text_equal(op, "run") && !holds_times(json_get(reply, "latencies_ms"), count, MIN_MS))
        return text_format("latencies_ms must list %" PRId64 " number%s above zero", count,
                           count == 1 ? "" : "s");
    if (text_equal(op, "output") &&
        !(thin_output(json_get(reply, "first")) && thin_output(json_get(reply, "last"))))
        return text_copy("first and last must be lists of numbers and nulls");
    if (text_equal(op, "load") && fixed && !cJSON_IsNull(fixed) &&
        json_integer(reply, "fixed_batch", -1) < 0)
        return text_copy("fixed_batch must be a whole number");
    if (!holds_times(json_get(reply, "device_ms"), count, 0))
        cJSON_DeleteItemFromObjectCaseSensitive(reply, "device_ms");
    vet_remark(reply, "versions", cJSON_IsObject);
    vet_remark(reply, "notes", cJSON_IsObject);
    vet_remark(reply, "warning", cJSON_IsString);
    vet_remark(reply, "dtype", cJSON_IsString);
    return NULL;
}

static cJSON *refusal(const char *op, const cJSON *reply) {
    const char *kind = json_text(reply, "error", "failed");
    bool known = text_equal(kind, "oom") || text_equal(kind, "unsupported");
    const char *message =
        json_text(reply, "message", text_equal(kind, "oom") ? "out of memory" : kind);
    if (!known && (text_equal(op, "output") || text_equal(op, "gang_id")))
        return reply_failure(
            "failed", "%.1500s (in %s, to which a probe may answer \"unsupported\")", message, op);
    return reply_failure(known ? kind : "failed", "%.1500s", message);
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

cJSON *reply_parse(const cJSON *request, const char *line, size_t length) {
    cJSON *reply = parse_whole(line, length), *failure = NULL;
    char *fault = NULL;
    if (!cJSON_IsBool(json_get(reply, "ok")))
        fault = text_copy("expected one JSON object with \"ok\"");
    else if (!reply_is_ok(reply))
        failure = refusal(json_text(request, "op", ""), reply);
    else
        fault = find_fault(request, reply);
    if (fault)
        failure = reply_failure("failed", "probe answered nonsense to %s (%s): %.*s",
                                json_text(request, "op", ""), fault,
                                (int)(length < 120 ? length : 120), line);
    free(fault);
    if (!failure)
        return reply;
    cJSON_Delete(reply);
    return failure;
}

/* `list` with those parts of `more` that it lacks, as far as they fit the limit. */
static cJSON *join_parts(const char *list, const char *more) {
    struct text joined = {0};
    text_addf(&joined, ",%s%s", list, *list ? "," : "");
    for (size_t length; *more; more += length + (more[length] == ',')) {
        length = strcspn(more, ",");
        char *part = text_format(",%.*s,", (int)length, more);
        if (length && !strstr(joined.data, part) && joined.length + length <= REMARK_LIMIT)
            text_add(&joined, part + 1);
        free(part);
    }
    joined.data[joined.length > 1 ? joined.length - 1 : 1] = '\0';
    cJSON *string = cJSON_CreateString(joined.data + 1);
    free(joined.data);
    return string;
}

void reply_merge_notes(cJSON *reply, const cJSON *other) {
    const cJSON *added = json_get(other, "notes"), *note;
    if (added && !json_get(reply, "notes"))
        cJSON_AddObjectToObject(reply, "notes");
    cJSON *notes = json_get(reply, "notes");
    cJSON_ArrayForEach (note, added) {
        const cJSON *own = json_get(notes, note->string);
        if (!own)
            json_set(notes, note->string, cJSON_Duplicate(note, true));
        else if (cJSON_IsString(own) && cJSON_IsString(note))
            json_set(notes, note->string, join_parts(own->valuestring, note->valuestring));
    }
}

/* The last few lines of the text. */
static const char *last_lines(const char *text, int lines) {
    const char *at = text + strlen(text);
    while (at > text && isspace((unsigned char)at[-1]))
        at--;
    while (at > text && (at[-1] != '\n' || --lines > 0))
        at--;
    return at;
}

cJSON *reply_for_death(int wait_status, const char *tail) {
    /* Many runtimes abort where an allocation fails. */
    static const char *const signs[] = {"bad_alloc", "MemoryError", "out of memory",
                                        "Cannot allocate memory"};
    bool oom = false;
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        oom = oom || strcasestr(last_lines(tail, 3), signs[i]);
    const char *last = last_lines(tail, 1);
    last += strspn(last, " \t\r\n");
    int length = (int)fmin((double)strcspn(last, "\r\n"), 300);
    char *end = child_describe_end(wait_status);
    cJSON *reply = reply_failure(oom ? "oom" : "crashed", "probe %s%s%.*s", end,
                                 length ? " after printing: " : "", length, last);
    free(end);
    return reply;
}
