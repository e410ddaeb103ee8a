#include "worker/probes/kit/reply.h"

#include <stdio.h>
#include <stdlib.h>

static cJSON *fields_of(struct reply *reply) {
    if (!reply->fields)
        reply->fields = cJSON_CreateObject();
    return reply->fields;
}

static cJSON *section_of(struct reply *reply, const char *key) {
    cJSON *section = json_get(reply->fields, key);
    return section ? section : cJSON_AddObjectToObject(fields_of(reply), key);
}

void reply_record(struct reply *reply, enum reply_failure failure, const char *format, ...) {
    if (reply->error.message[0])
        return;
    va_list args;
    va_start(args, format);
    vsnprintf(reply->error.message, sizeof reply->error.message, format, args);
    va_end(args);
    reply->failure = failure;
}

void reply_set(struct reply *reply, const char *key, cJSON *value) {
    json_set(fields_of(reply), key, value);
}

void reply_number(struct reply *reply, const char *key, double value) {
    reply_set(reply, key, cJSON_CreateNumber(value));
}

void reply_text(struct reply *reply, const char *key, const char *value) {
    reply_set(reply, key, cJSON_CreateString(value));
}

bool reply_numbers(struct reply *reply, const char *key, const double *values, size_t count) {
    cJSON *list = cJSON_CreateDoubleArray(values, (int)count);
    if (!list)
        return reply_oom(reply, "no memory is left for the reply");
    reply_set(reply, key, list);
    return true;
}

void reply_version(struct reply *reply, const char *library, const char *format, ...) {
    struct text version = {0};
    TEXT_ADD_ARGUMENTS(&version, format);
    json_set(section_of(reply, "versions"), library, cJSON_CreateString(version.data));
    free(version.data);
}

void reply_note(struct reply *reply, const char *key, cJSON *value) {
    json_set(section_of(reply, "notes"), key, value);
}

void reply_warn(struct reply *reply, const char *format, ...) {
    struct text warning = {0};
    const char *earlier = json_text(reply->fields, "warning", NULL);
    if (earlier)
        text_addf(&warning, "%s%s ", earlier, text_ends_with(earlier, ".") ? "" : ";");
    TEXT_ADD_ARGUMENTS(&warning, format);
    reply_text(reply, "warning", warning.data);
    free(warning.data);
}

cJSON *reply_take(struct reply *reply, bool ok) {
    static const char *const names[] = {
        [REPLY_FAILED] = "failed", [REPLY_OOM] = "oom", [REPLY_UNSUPPORTED] = "unsupported"};
    json_set(fields_of(reply), "ok", cJSON_CreateBool(ok));
    if (!ok) {
        char *message = text_printable(reply->error.message);
        reply_text(reply, "error", names[reply->failure]);
        reply_text(reply, "message", message);
        free(message);
    }
    cJSON *fields = reply->fields;
    reply->fields = NULL;
    return fields;
}
