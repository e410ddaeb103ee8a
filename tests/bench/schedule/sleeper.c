/* A double of a probe that only sleeps, in C so that sixteen of them leave two cores idle. Its
 * options are load_s, and fixed_s and item_s: an inference takes fixed_s + item_s * batch. With
 * print_gaps it prints the seconds from the last sample of each point to the start of the next. */
#include <stdio.h>
#include <stdlib.h>

#include "common/util/clock.h"
#include "common/util/json.h"

enum {
    PROBE_FD = 3
};

static void answer(const cJSON *request, const cJSON *options, double *batch) {
    const char *op = json_text(request, "op", "");
    struct text reply = {0};
    text_add(&reply,
             text_equal(op, "output") ? "{\"ok\":false,\"error\":\"unsupported\"" : "{\"ok\":true");
    *batch = json_number(request, "batch", *batch);
    if (text_equal(op, "load"))
        clock_sleep(json_number(options, "load_s", 0));
    if (text_equal(op, "run")) {
        double seconds =
            json_number(options, "fixed_s", 0) + json_number(options, "item_s", 0) * *batch;
        int64_t count = json_integer(request, "count", 0);
        clock_sleep(seconds * (double)count);
        for (int64_t i = 0; i < count; i++)
            text_addf(&reply, "%s%.9g", i ? "," : ",\"latencies_ms\":[", 1000 * seconds);
        text_add(&reply, "]");
    }
    dprintf(PROBE_FD, "%s}\n", reply.data);
    free(reply.data);
}

int main(void) {
    FILE *requests = fdopen(PROBE_FD, "r");
    cJSON *options = NULL;
    char *line = NULL;
    size_t size = 0;
    double batch = 1, answered = 0;
    while (requests && getline(&line, &size, requests) > 0) {
        double asked = clock_now();
        cJSON *request = cJSON_Parse(line);
        if (!options)
            options = cJSON_Duplicate(json_get(json_get(request, "model"), "options"), true);
        const char *op = json_text(request, "op", "");
        if (answered > 0 && text_equal(op, "prepare") && json_flag(options, "print_gaps", false))
            printf("%.6f\n", asked - answered);
        fflush(stdout);
        answer(request, options, &batch);
        answered = text_equal(op, "run") ? clock_now() : answered;
        cJSON_Delete(request);
    }
    cJSON_Delete(options);
    free(line);
    return 0;
}
