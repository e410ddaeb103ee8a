/* A probe's answer to one request, as its backend builds it. The protocol loop owns the struct. */
#ifndef BATCHSWEEP_KIT_REPLY_H
#define BATCHSWEEP_KIT_REPLY_H

#include "common/util/error.h"
#include "common/util/json.h"

enum reply_failure {
    REPLY_FAILED,
    REPLY_OOM,
    REPLY_UNSUPPORTED,
};

/* Start from {0}. An error set on `error` directly counts as `failed`. */
struct reply {
    cJSON *fields;
    enum reply_failure failure;
    struct error error;
};

/* Only the first failure is kept. */
void reply_record(struct reply *reply, enum reply_failure failure, const char *format, ...)
    PRINTF_LIKE(3);

/* Each yields false, for `return reply_oom(...)`. */
#define reply_failed(reply, ...) (reply_record(reply, REPLY_FAILED, __VA_ARGS__), error_false())
#define reply_oom(reply, ...) (reply_record(reply, REPLY_OOM, __VA_ARGS__), error_false())
#define reply_unsupported(reply, ...)                                                              \
    (reply_record(reply, REPLY_UNSUPPORTED, __VA_ARGS__), error_false())

/* Fields of the reply itself, such as `flops` or `dtype`. The first takes over its value. */
void reply_set(struct reply *reply, const char *key, cJSON *value);
void reply_number(struct reply *reply, const char *key, double value);
void reply_text(struct reply *reply, const char *key, const char *value);

/* A list; NaN and infinity become null. Fails with `oom` if memory runs out. */
bool reply_numbers(struct reply *reply, const char *key, const double *values, size_t count);

/* An entry of `versions`. */
void reply_version(struct reply *reply, const char *library, const char *format, ...)
    PRINTF_LIKE(3);

/* An entry of `notes`, which are stored with the point. Takes ownership of the value. */
void reply_note(struct reply *reply, const char *key, cJSON *value);

/* Adds a sentence to `warning`, which the user sees once. */
void reply_warn(struct reply *reply, const char *format, ...) PRINTF_LIKE(2);

/* Returns the fields with `ok`, or with `error` and `message`. The caller owns the result. */
cJSON *reply_take(struct reply *reply, bool ok);

#endif
