#include "worker/probes/cuda/nccl.h"

#include <cuda_runtime_api.h>
#include <strings.h>
#include <sys/mman.h>

#include "common/util/memory.h"
#include "worker/gpus/library.h"

static bool load(struct nccl *nccl, struct reply *reply) {
    struct library_call calls[] = {
        {"ncclGetVersion", &nccl->version, false},
        {"ncclGetErrorString", &nccl->error_text, false},
        {"ncclGetUniqueId", &nccl->make_id, false},
        {"ncclCommInitRank", &nccl->join, false},
        {"ncclAllReduce", &nccl->all_reduce, false},
        {"ncclCommGetAsyncError", &nccl->async_error, false},
        {"ncclGetLastError", &nccl->last_warning, true},
        {"ncclCommAbort", &nccl->abort, false},
    };
    if (library_load("libnccl.so.2", calls, COUNT_OF(calls), &reply->error))
        return true;
    char *install = text_format("pip install 'nvidia-nccl-cu%d==2.*'", CUDART_VERSION / 1000);
    reply_text(reply, "install", install);
    free(install);
    return error_wrap(&reply->error, "NCCL is needed");
}

bool nccl_describe(struct reply *reply) {
    struct nccl nccl;
    int code = 0;
    if (!load(&nccl, reply))
        return false;
    nccl.version(&code);
    reply_version(reply, "nccl", "%d.%d.%d", code / 10000, code / 100 % 100, code % 100);
    return true;
}

/* Must come before NCCL's first call, which reads these variables. */
static void open_log(struct nccl *nccl) {
    int fd = getenv("NCCL_DEBUG_FILE") ? -1 : memfd_create("nccl-log", MFD_CLOEXEC);
    if (fd < 0 || !(nccl->log = fdopen(fd, "r")))
        return;
    char *path = text_format("/proc/self/fd/%d", fd);
    const char *level = getenv("NCCL_DEBUG");
    setenv("NCCL_DEBUG_FILE", path, true);
    setenv("NCCL_DEBUG", "INFO", !level || strcasecmp(level, "TRACE") != 0);
    /* Neither of these logs during a collective, once the links are up. */
    setenv("NCCL_DEBUG_SUBSYS", "INIT,ENV", false);
    free(path);
}

bool nccl_start(struct nccl *nccl, struct reply *reply) {
    if (nccl->abort) /* the last call to be bound */
        return true;
    if (!load(nccl, reply)) {
        reply->failure = REPLY_UNSUPPORTED;
        return false;
    }
    open_log(nccl);
    /* Since 2.22, each algorithm would connect when a message's size first selects it. A point's
     * memory and transports would then depend on the sizes before it. */
    setenv("NCCL_RUNTIME_CONNECT", "0", false);
    setenv("NCCL_COMM_BLOCKING", "1", true); /* or calls would return "in progress" */
    return true;
}

static void add_warning(struct nccl *nccl, const char *warning) {
    nccl->out_of_memory |= strstr(warning, "out of memory") || strstr(warning, "CUDA calloc");
    if (!nccl->warning && *warning)
        nccl->warning = text_copy(warning);
}

bool nccl_check(struct nccl *nccl, int result, const char *doing, struct reply *reply) {
    if (result == 0)
        return true;
    nccl_read_log(nccl);
    if (!nccl->log && nccl->last_warning)
        add_warning(nccl, nccl->last_warning(NULL));
    const char *warning = nccl->warning;
    reply_record(reply, nccl->out_of_memory ? REPLY_OOM : REPLY_FAILED,
                 "%s: %s (NCCL error %d)%s%s", doing, nccl->error_text(result), result,
                 warning ? ": " : "", warning ? warning : "");
    return false;
}

void nccl_close(struct nccl *nccl) {
    nccl_read_log(nccl);
    if (nccl->log)
        fclose(nccl->log);
    strings_free(&nccl->transports);
    free(nccl->warning);
}

/* `route` ends a line such as "Channel 00/0 : 0[0] -> 1[0] [send] via NET/IB/3/GDRDMA". The numbers
 * of adapters and channels are dropped. */
static void add_transport(struct nccl *nccl, char *route) {
    struct text name = {0};
    char *rest = NULL;
    for (const char *part = strtok_r(route, "/", &rest); part; part = strtok_r(NULL, "/", &rest))
        if (!strchr("0123456789", *part))
            text_add_item(&name, "/", "%s", part);
    if (name.length && !strings_has(&nccl->transports, name.data))
        strings_add(&nccl->transports, name.data);
    free(name.data);
}

static void read_line(struct nccl *nccl, char *line) {
    static const char WARNING[] = "NCCL WARN ", VIA[] = " via ";
    line[strcspn(line, "\n")] = '\0';
    char *warning = strstr(line, WARNING), *via = strstr(line, VIA);
    if (warning)
        add_warning(nccl, warning + strlen(WARNING));
    else if (via && (strstr(line, "INFO Channel ") || strstr(line, "INFO CollNet ")))
        add_transport(nccl, via + strlen(VIA));
    else if (strstr(line, "INFO NVLS comm ")) /* it has no routes, and logs only its buffers */
        add_transport(nccl, (char[]){"NVLS"});
}

void nccl_read_log(struct nccl *nccl) {
    char *line = NULL;
    size_t capacity = 0;
    free(nccl->warning);
    nccl->warning = NULL;
    nccl->out_of_memory = false;
    if (!nccl->log)
        return;
    clearerr(nccl->log);
    while (getline(&line, &capacity, nccl->log) > 0) {
        fputs(line, stderr);
        read_line(nccl, line);
    }
    free(line);
}
