#include "coordinator/aggregate/compute/failures.h"

/* The last kind matches any message. */
static const struct {
    const char *name;
    const char *signs[8];
} kinds[] = {
    {"setup", {"cannot install", "no module named", "ModuleNotFoundError", "not installed"}},
    {"oom", {"out of memory", "OutOfMemory", "failed to allocate memory", "bad_alloc"}},
    {"download", {"gated repo", "HTTPError", "ConnectionError", "couldn't connect", "URLError"}},
    {"other", {""}},
};

/* In the order of a run's stages. */
static const char *const stages[] = {"ERR_timeout", "ERR_load",  "ERR_warmup_eager",
                                     "ERR_export",  "ERR_feeds", "ERR_ort",
                                     "ERR_warmup",  "ERR_*",     NULL};

static struct failure classify(const struct frame_columns *columns, size_t row) {
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
        for (size_t i = 0; i < columns->count; i++) {
            const char *message = frame_text(columns->at[i], row);
            for (const char *const *sign = kinds[kind].signs; *message && *sign; sign++)
                if (strcasestr(message, *sign))
                    return (struct failure){kinds[kind].name, columns->at[i]->name, message};
        }
    }
    return (struct failure){"", "", ""};
}

struct failure *failures_find(const struct frame *frame) {
    struct failure *failures = memory_new(frame->rows.count, sizeof *failures);
    const double *ran = frame_numbers(frame, "status_ran");
    struct frame_columns columns = {0}, none = {0};
    frame_match(frame, stages, &columns);
    for (size_t row = 0; row < frame->rows.count; row++)
        failures[row] = classify(frame_number(ran, row) == 1 ? &none : &columns, row);
    free(columns.at);
    return failures;
}

void failures_add_columns(struct frame *frame) {
    struct frame_columns columns = {0};
    frame_match(frame, stages, &columns);
    struct failure *failures = columns.count && columns.at[0]->loaded ? failures_find(frame) : NULL;
    for (size_t kind = 0; failures && kind < COUNT_OF(kinds); kind++) {
        char *name = text_format("status_error_%s", kinds[kind].name);
        double *out = frame_derive(frame, name);
        for (size_t row = 0; row < frame->rows.count; row++)
            out[row] = failures[row].kind == kinds[kind].name;
        free(name);
    }
    free(failures);
    free(columns.at);
}
