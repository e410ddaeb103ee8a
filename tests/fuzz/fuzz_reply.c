/* A line from a probe, as the answer to each request and as its last words. */
#include <math.h>
#include <signal.h>

#include "common/util/memory.h"
#include "tests/fuzz/fuzz.h"
#include "worker/reply.h"

enum {
    SAMPLES = 2
};

static void check_failure(const cJSON *reply) {
    const char *message = json_text(reply, "message", NULL);
    fuzz_require(message && json_text(reply, "error", NULL), "a failure has a kind and a message");
    char *printable = text_printable(message);
    fuzz_require(text_equal(message, printable), "a message is safe to print");
    free(printable);
}

static void check_success(const char *op, const cJSON *reply) {
    const cJSON *latencies = json_get(reply, "latencies_ms"), *latency;
    if (text_equal(op, "output"))
        fuzz_require(cJSON_GetArraySize(json_get(reply, "first")) <= REPLY_OUTPUT_LIMIT,
                     "an output is thinned");
    if (!text_equal(op, "run"))
        return;
    fuzz_require(cJSON_GetArraySize(latencies) == SAMPLES, "each sample has a latency");
    cJSON_ArrayForEach (latency, latencies)
        fuzz_require(latency->valuedouble > 0 && isfinite(latency->valuedouble),
                     "a latency is a time");
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    static const char *const ops[] = {"load", "prepare", "run", "output"};
    for (size_t i = 0; i < COUNT_OF(ops); i++) {
        cJSON *request = cJSON_CreateObject();
        cJSON_AddStringToObject(request, "op", ops[i]);
        cJSON_AddNumberToObject(request, "count", SAMPLES);
        cJSON *reply = reply_parse(request, (const char *)bytes, length);
        if (reply_is_ok(reply))
            check_success(ops[i], reply);
        else
            check_failure(reply);
        cJSON_Delete(reply);
        cJSON_Delete(request);
    }
    char *tail = fuzz_text(bytes, length);
    cJSON *death = reply_for_death(SIGABRT, tail);
    check_failure(death);
    cJSON_Delete(death);
    free(tail);
    return 0;
}
