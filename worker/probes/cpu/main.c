#include "worker/probes/cpu/backends.h"

#if !defined(HAVE_OPENBLAS) || !defined(HAVE_ONEDNN)
static bool describe_missing(const struct probe_backend *backend, struct reply *reply) {
    return reply_failed(reply, "%s was not installed when batchsweep was built",
                        (const char *)backend->variant);
}
#endif

#ifndef HAVE_OPENBLAS
void openblas_start_threads(int threads) {
    (void)threads;
}

const struct probe_backend openblas_backend = {
    .name = "openblas", .variant = "OpenBLAS", .describe = describe_missing};
#endif

#ifndef HAVE_ONEDNN
const struct probe_backend onednn_backend = {
    .name = "onednn", .variant = "oneDNN", .describe = describe_missing};
#endif

int main(int argc, char **argv) {
    static const struct probe_backend *const backends[] = {&openblas_backend, &onednn_backend,
                                                           &memcpy_backend, NULL};
    return probe_main(argc, argv, backends);
}
