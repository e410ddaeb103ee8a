/* A line from a probe, as the answer to each request and as its last words. */
#include <math.h>
#include <signal.h>

#include "common/util/memory.h"
#include "tests/fuzz/fuzz.h"
#include "worker/reply.h"

enum {
    SAMPLES = 2
};

static void check_failure(const struct reply *reply) {
    char *printable = text_printable(reply->message);
    fuzz_require(reply->error && text_equal(reply->message, printable),
                 "a failure has a kind, and a message that is safe to print");
    free(printable);
}

static void check_success(enum call_op op, const struct reply *reply) {
    const struct series *latencies = &reply->latencies_ms;
    fuzz_require(reply->first.count <= REPLY_OUTPUT_LIMIT, "an output is subsampled");
    fuzz_require(op != CALL_RUN || latencies->count == SAMPLES, "each sample has a latency");
    fuzz_require(op != CALL_VALUES || reply->values.count == SAMPLES, "each index has a value");
    for (size_t i = 0; i < latencies->count; i++)
        fuzz_require(latencies->at[i] > 0 && isfinite(latencies->at[i]), "a latency is a time");
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    for (enum call_op op = CALL_GANG_ID; op <= CALL_VALUES; op++) {
        struct call call = {.op = op, .count = SAMPLES, .indices.count = SAMPLES};
        struct reply *reply = reply_parse(&call, (const char *)bytes, length);
        if (reply->error)
            check_failure(reply);
        else
            check_success(op, reply);
        record_free(&reply_type, reply);
    }
    struct call run = {.op = CALL_RUN, .count = SAMPLES, .generates = 1};
    struct reply *reply = reply_parse(&run, (const char *)bytes, length);
    for (size_t i = 0; !reply->error && i < SAMPLES; i++)
        fuzz_require(reply->first_token_ms.at[i] > 0 &&
                         reply->first_token_ms.at[i] <= reply->latencies_ms.at[i],
                     "a generation's first token lies within it");
    record_free(&reply_type, reply);
    char *tail = fuzz_text(bytes, length);
    struct reply *death = reply_for_death(SIGABRT, tail);
    check_failure(death);
    record_free(&reply_type, death);
    free(tail);
    return 0;
}
