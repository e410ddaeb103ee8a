/* A double of libnccl, across real processes: rank 0 adds up what the others send it over Unix
 * sockets. As with NCCL, the process that made the id must stay alive, two ranks may not share a
 * GPU, and each algorithm connects at its first use unless NCCL_RUNTIME_CONNECT is 0. A collective
 * that loses a peer spins until it is aborted; only a network transport notices, and reports an
 * asynchronous error. */
#include <fcntl.h>
#include <nccl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "tests/doubles/cuda/machine.h"
#include "tests/doubles/cuda/memory.h"
#include "tests/doubles/cuda/numbers.h"
#include "tests/doubles/cuda/queue.h"
#include "tests/doubles/cuda/shortcut.h"

enum algorithm {
    FOR_SMALL_MESSAGES,
    FOR_LARGE_MESSAGES, /* NVLS, where the machine has it */
    ALGORITHMS
};

static const size_t LARGE_MESSAGE_BYTES = 1 << 16;

struct ncclComm {
    int size, rank, ordinal;
    int peers[MACHINE_MAX_GPUS]; /* rank 0 has the others' sockets, and they have its */
    bool connected[ALGORITHMS];
    ncclResult_t async_error;
};

struct greeting {
    int size, rank;
    char gpu[MACHINE_ID_SIZE];
};

struct reduction {
    ncclComm_t comm;
    const void *from;
    void *to;
    size_t count;
    cudaDataType type;
};

static int listener = -1;
static FILE *debug_file;
static const char *last_warning = "";

static bool tell(int peer, const void *bytes, size_t size) {
    for (ssize_t sent; size; size -= sent, bytes = (const char *)bytes + sent)
        if ((sent = send(peer, bytes, size, MSG_NOSIGNAL)) <= 0)
            return false;
    return true;
}

static bool hear(int peer, void *bytes, size_t size) {
    for (ssize_t got; size; size -= got, bytes = (char *)bytes + got)
        if ((got = recv(peer, bytes, size, 0)) <= 0)
            return false;
    return true;
}

static void log_line(const char *level, const char *text, const char *more) {
    if (debug_file) {
        fprintf(debug_file, "double:1:1 [0] NCCL %s %s%s\n", level, text, more);
        fflush(debug_file);
    }
}

static ncclResult_t warn(ncclResult_t result, const char *warning) {
    log_line("WARN", last_warning = warning, "");
    return result;
}

/* The logging variables are read once, by the first call that could log. */
static void start_logging(void) {
    static bool started;
    const char *level = getenv("NCCL_DEBUG"), *path = getenv("NCCL_DEBUG_FILE");
    if (!started && level && strcasecmp(level, "INFO") == 0)
        debug_file = path ? fopen(path, "we") : stdout;
    started = true;
}

ncclResult_t ncclGetVersion(int *version) {
    *version = NCCL_VERSION_CODE;
    return ncclSuccess;
}

const char *ncclGetErrorString(ncclResult_t result) {
    return result == ncclInvalidUsage ? "invalid usage" : "the double failed";
}

const char *ncclGetLastError(ncclComm_t comm) {
    (void)comm;
    return last_warning;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *asyncError) {
    *asyncError = comm->async_error;
    return ncclSuccess;
}

/* The socket lies in the state folder, which is named by a descriptor to keep the path short. */
static struct sockaddr_un address_of(const ncclUniqueId *id) {
    static int folder = -1;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (folder < 0 && (folder = open(machine_text("STATE", ""), O_PATH | O_CLOEXEC)) < 0)
        machine_misuse("the NCCL double needs the folder GPU_DOUBLE_STATE");
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%.64s", folder,
             id->internal);
    return address;
}

ncclResult_t ncclGetUniqueId(ncclUniqueId *uniqueId) {
    start_logging();
    /* Like a real id, it holds zeros and high bytes, so it does not travel as text. */
    memset(uniqueId->internal, 0x9C, sizeof uniqueId->internal);
    snprintf(uniqueId->internal, 64, "nccl.%d.%f", (int)getpid(), machine_seconds());
    struct sockaddr_un address = address_of(uniqueId);
    listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    return listener < 0 || bind(listener, (struct sockaddr *)&address, sizeof address) ||
                   listen(listener, MACHINE_MAX_GPUS)
               ? ncclSystemError
               : ncclSuccess;
}

static ncclResult_t gather(ncclComm_t comm, const struct greeting *own) {
    struct greeting all[MACHINE_MAX_GPUS] = {*own};
    ncclResult_t result = ncclSuccess;
    if (listener < 0)
        machine_misuse("in the double, rank 0 must be the process that made the id");
    for (int i = 1; i < comm->size; i++) {
        int peer = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
        if (peer < 0)
            return ncclSystemError;
        if (!hear(peer, &all[i], sizeof all[i]))
            machine_hang();
        if (all[i].size != comm->size || comm->peers[all[i].rank])
            machine_misuse("the ranks disagree on the communicator");
        comm->peers[all[i].rank] = peer;
        for (int j = 0; j < i; j++)
            if (strcmp(all[i].gpu, all[j].gpu) == 0)
                result = ncclInvalidUsage;
    }
    for (int i = 1; i < comm->size; i++)
        tell(comm->peers[i], &result, sizeof result);
    close(listener);
    listener = -1;
    return result;
}

static ncclResult_t join(ncclComm_t comm, const struct greeting *own,
                         const struct sockaddr_un *address) {
    ncclResult_t result = ncclSystemError;
    int root = comm->peers[0] = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (root >= 0 && connect(root, (const struct sockaddr *)address, sizeof *address) == 0 &&
        !(tell(root, own, sizeof *own) && hear(root, &result, sizeof result)))
        machine_hang();
    return result;
}

/* Only a connection puts the transport in the log. NVLS has no "via" line. */
static void connect_algorithm(ncclComm_t comm, enum algorithm algorithm) {
    if (comm->connected[algorithm] || comm->size == 1)
        return;
    comm->connected[algorithm] = true;
    if (algorithm == FOR_LARGE_MESSAGES)
        usleep((useconds_t)machine_number("CONNECT_US", 0));
    if (algorithm == FOR_LARGE_MESSAGES && machine_number("NVLS", 0))
        log_line("INFO", "NVLS comm 0x1 headRank 0 nHeads 2 buffSize 1048576", "");
    else
        log_line("INFO", "Channel 00/0 : 0[0] -> 1[0] via ",
                 machine_text("TRANSPORT", "SOCKET/double"));
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
    queue_set_stuck(false);
    for (int i = 0; comm && i < comm->size; i++)
        if (comm->peers[i] > 0)
            close(comm->peers[i]);
    free(comm);
    return ncclSuccess;
}

static bool is_zero(const char *variable) {
    const char *value = getenv(variable);
    return value && strcmp(value, "0") == 0;
}

ncclResult_t ncclCommInitRank(ncclComm_t *comm, int nranks, ncclUniqueId commId, int rank) {
    struct greeting own = {nranks, rank, ""};
    start_logging();
    if (nranks > MACHINE_MAX_GPUS || rank < 0 || rank >= nranks ||
        (unsigned char)commId.internal[NCCL_UNIQUE_ID_BYTES - 1] != 0x9C)
        return ncclInvalidArgument;
    if (queue_may_block())
        return ncclUnhandledCudaError;
    if (machine_fault("ncclCommInitRank"))
        return warn(ncclUnhandledCudaError, "Cuda failure 2 'out of memory'");
    log_line("INFO", "NVLS multicast support is ",
             machine_number("NVLS", 0) ? "available on dev 0" : "not available on dev 0");
    struct sockaddr_un address = address_of(&commId);
    machine_id(machine_gpu(machine_ordinal()), false, own.gpu);
    ncclComm_t made = machine_new(sizeof *made);
    *made = (struct ncclComm){.size = nranks, .rank = rank, .ordinal = machine_ordinal()};
    ncclResult_t result = rank ? join(made, &own, &address) : gather(made, &own);
    if (result)
        ncclCommAbort(made);
    *comm = result ? NULL : made;
    for (int i = 0; !result && is_zero("NCCL_RUNTIME_CONNECT") && i < ALGORITHMS; i++)
        connect_algorithm(made, i);
    return !result && is_zero("NCCL_COMM_BLOCKING") ? ncclInProgress : result;
}

static bool add_up(const struct reduction *r, char *sums, size_t bytes) {
    char *part = machine_new(bytes);
    bool linked = true;
    for (int rank = 1; linked && rank < r->comm->size; rank++) {
        size_t their_bytes = 0;
        linked = hear(r->comm->peers[rank], &their_bytes, sizeof their_bytes);
        if (linked && their_bytes != bytes)
            machine_misuse("the ranks of a collective disagree on its size");
        linked = linked && hear(r->comm->peers[rank], part, bytes);
        for (size_t i = 0; i < r->count; i++)
            number_set(r->type, sums, i,
                       number_get(r->type, sums, i) + number_get(r->type, part, i));
    }
    for (int rank = 1; linked && rank < r->comm->size; rank++)
        linked = tell(r->comm->peers[rank], sums, bytes);
    free(part);
    return linked;
}

static bool exchange(const struct reduction *r, char *sums, size_t bytes) {
    int root = r->comm->peers[0];
    if (r->comm->rank == 0)
        return add_up(r, sums, bytes);
    return tell(root, &bytes, sizeof bytes) && tell(root, sums, bytes) && hear(root, sums, bytes);
}

static void lose_link(ncclComm_t comm, const char *warning) {
    queue_set_stuck(true);
    if (strncmp(machine_text("TRANSPORT", ""), "NET/", 4) == 0)
        comm->async_error = warn(ncclRemoteError, warning);
}

static bool reduce(const void *arguments) {
    const struct reduction *r = arguments;
    size_t bytes = r->count * number_size(r->type);
    const char *from = place_bytes(PLACE_DEVICE, r->from, bytes);
    char *to = place_bytes(PLACE_DEVICE, r->to, bytes);
    shortcut_forget();
    if (!from || !to)
        return false;
    memmove(to, from, bytes);
    if (machine_fault("link"))
        lose_link(r->comm, "NET/IB: Got completion from peer 192.0.2.1<4791> with status=12");
    else if (!exchange(r, to, bytes))
        lose_link(r->comm, "socketProgress: Connection closed by remote peer");
    if (machine_fault("allreduce_result"))
        number_set(r->type, to, r->count / 2, number_get(r->type, to, r->count / 2) + 1);
    return true;
}

ncclResult_t ncclAllReduce(const void *sendbuff, void *recvbuff, size_t count,
                           ncclDataType_t datatype, ncclRedOp_t op, ncclComm_t comm,
                           cudaStream_t stream) {
    static const cudaDataType types[ncclNumTypes] = {[ncclFloat16] = CUDA_R_16F,
                                                     [ncclFloat32] = CUDA_R_32F,
                                                     [ncclFloat64] = CUDA_R_64F,
                                                     [ncclBfloat16] = CUDA_R_16BF};
    if (!comm || op != ncclSum || datatype < ncclFloat16 || datatype > ncclBfloat16)
        return ncclInvalidArgument;
    if (comm->ordinal != machine_ordinal())
        return ncclInvalidUsage;
    if (machine_fault("ncclAllReduce"))
        return ncclSystemError;
    bool large = count * number_size(types[datatype]) >= LARGE_MESSAGE_BYTES;
    connect_algorithm(comm, large ? FOR_LARGE_MESSAGES : FOR_SMALL_MESSAGES);
    struct reduction reduction = {comm, sendbuff, recvbuff, count, types[datatype]};
    return queue_add(stream, reduce, &reduction, sizeof reduction) ? ncclUnhandledCudaError
                                                                   : ncclSuccess;
}
