/* Reads what a probe answers, trusting nothing. Each function returns a reply that the caller owns:
 * one that is `ok` and fit for use, or {"ok": false, "error": …, "message": …}, where the error is
 * one of the protocol's, `crashed` or `timeout`. */
#ifndef BATCHSWEEP_WORKER_REPLY_H
#define BATCHSWEEP_WORKER_REPLY_H

#include "common/util/json.h"

/* Longer outputs are thinned to this many values, so that no probe can bloat the results. */
enum {
    REPLY_OUTPUT_LIMIT = 4096
};

cJSON *reply_parse(const cJSON *request, const char *line, size_t length);

/* For a probe that ended without answering; `tail` is the end of its output. */
cJSON *reply_for_death(int wait_status, const char *tail);

cJSON *reply_success(void);
cJSON *reply_failure(const char *kind, const char *format, ...) PRINTF_LIKE(2);

static inline bool reply_is_ok(const cJSON *reply) {
    return json_flag(reply, "ok", false);
}

static inline bool reply_is_error(const cJSON *reply, const char *kind) {
    return !reply_is_ok(reply) && text_equal(json_text(reply, "error", ""), kind);
}

/* Adds another member's `notes` to the reply's. Strings that differ are joined as a list with
 * commas, each part once; of other values the reply's own stands. */
void reply_merge_notes(cJSON *reply, const cJSON *other);

#endif
