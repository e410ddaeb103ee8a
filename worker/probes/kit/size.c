#include "worker/probes/kit/size.h"

#include <stdlib.h>

enum {
    ALIGNMENT = 64
};

bool size_read(const cJSON *item, const char *what, size_t *size, struct reply *reply) {
    if (!item || !json_is_integer(item) || item->valuedouble < 1)
        return reply_failed(reply, "%s must be a whole number above 0", what);
    *size = (size_t)item->valuedouble;
    return true;
}

void *size_allocate(size_t bytes, struct reply *reply) {
    void *block = NULL;
    if (bytes > PTRDIFF_MAX)
        reply_record(reply, REPLY_OOM, "the batch is larger than any memory");
    else if (posix_memalign(&block, ALIGNMENT, bytes ? bytes : 1) != 0)
        reply_record(reply, REPLY_OOM, "could not allocate %zu bytes", bytes);
    return block;
}
