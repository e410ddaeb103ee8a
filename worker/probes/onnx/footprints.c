#include "worker/probes/onnx/footprints.h"

#include <math.h>

bool footprints_begin(struct footprints *footprints, size_t batch) {
    size_t i = 0;
    while (i < footprints->sizes.count && footprints->sizes.at[i].batch != batch)
        i++;
    if (i == footprints->sizes.count)
        vec_push(&footprints->sizes, (struct footprint){batch, 0});
    footprints->current = i;
    footprints->is_own = !footprints->sizes.at[i].bytes;
    bool replace = footprints->is_own && footprints->session_used;
    footprints->session_used = true;
    return replace;
}

void footprints_settle(struct footprints *footprints, double bytes) {
    if (footprints->is_own)
        footprints->sizes.at[footprints->current].bytes = bytes;
    footprints->is_own = false;
}

void footprints_report(struct footprints *footprints, struct reply *reply) {
    double *bytes = &footprints->sizes.at[footprints->current].bytes;
    if (footprints->is_own)
        *bytes = fmax(*bytes, json_number(reply->fields, "memory_bytes", 0));
    if (*bytes)
        reply_number(reply, "memory_bytes", *bytes);
}
