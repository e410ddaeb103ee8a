/* A double of libnccl, across real processes: rank 0 adds up what the others send it over Unix
 * sockets. As with NCCL, the process that made the id must stay alive, two ranks may not share a
 * GPU, and a collective whose peer has died never ends. */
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

struct ncclComm {
    int size, rank, ordinal;
    int peers[MACHINE_MAX_GPUS]; /* rank 0 has the others' sockets, and they have its */
    bool announced;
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

static void tell(int peer, const void *bytes, size_t size) {
    for (ssize_t sent; size; size -= sent, bytes = (const char *)bytes + sent)
        if ((sent = send(peer, bytes, size, MSG_NOSIGNAL)) <= 0)
            machine_hang();
}

static void hear(int peer, void *bytes, size_t size) {
    for (ssize_t got; size; size -= got, bytes = (char *)bytes + got)
        if ((got = recv(peer, bytes, size, 0)) <= 0)
            machine_hang();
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
        hear(peer, &all[i], sizeof all[i]);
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
    if (root >= 0 && connect(root, (const struct sockaddr *)address, sizeof *address) == 0) {
        tell(root, own, sizeof *own);
        hear(root, &result, sizeof result);
    }
    return result;
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
    for (int i = 0; comm && i < comm->size; i++)
        if (comm->peers[i] > 0)
            close(comm->peers[i]);
    free(comm);
    return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t *comm, int nranks, ncclUniqueId commId, int rank) {
    struct greeting own = {nranks, rank, ""};
    start_logging();
    if (nranks > MACHINE_MAX_GPUS || rank < 0 || rank >= nranks ||
        (unsigned char)commId.internal[NCCL_UNIQUE_ID_BYTES - 1] != 0x9C)
        return ncclInvalidArgument;
    if (queue_may_block())
        return ncclUnhandledCudaError;
    if (machine_fault("ncclCommInitRank")) {
        if (debug_file)
            fputs("double:1:1 [0] alloc.h:1 NCCL WARN Cuda failure 2 'out of memory'\n",
                  debug_file);
        fflush(debug_file);
        return ncclUnhandledCudaError;
    }
    struct sockaddr_un address = address_of(&commId);
    machine_id(machine_gpu(machine_ordinal()), false, own.gpu);
    ncclComm_t made = machine_new(sizeof *made);
    *made = (struct ncclComm){.size = nranks, .rank = rank, .ordinal = machine_ordinal()};
    ncclResult_t result = rank ? join(made, &own, &address) : gather(made, &own);
    if (result)
        ncclCommAbort(made);
    *comm = result ? NULL : made;
    return result;
}

static void add_up(const struct reduction *r, char *sums, size_t bytes) {
    char *part = machine_new(bytes);
    for (int rank = 1; rank < r->comm->size; rank++) {
        size_t their_bytes = 0;
        hear(r->comm->peers[rank], &their_bytes, sizeof their_bytes);
        if (their_bytes != bytes)
            machine_misuse("the ranks of a collective disagree on its size");
        hear(r->comm->peers[rank], part, bytes);
        for (size_t i = 0; i < r->count; i++)
            number_set(r->type, sums, i,
                       number_get(r->type, sums, i) + number_get(r->type, part, i));
    }
    for (int rank = 1; rank < r->comm->size; rank++)
        tell(r->comm->peers[rank], sums, bytes);
    free(part);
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
    if (r->comm->rank == 0) {
        add_up(r, to, bytes);
    } else {
        tell(r->comm->peers[0], &bytes, sizeof bytes);
        tell(r->comm->peers[0], to, bytes);
        hear(r->comm->peers[0], to, bytes);
    }
    if (machine_fault("allreduce_result"))
        number_set(r->type, to, r->count / 2, number_get(r->type, to, r->count / 2) + 1);
    return true;
}

/* NCCL connects, and so names its transport, only at the first collective. */
static void announce(ncclComm_t comm) {
    int next = (comm->rank + 1) % comm->size;
    if (debug_file && !comm->announced && comm->size > 1) {
        fprintf(debug_file, "double:1:1 [0] NCCL INFO Channel 00/0 : %d[0] -> %d[0] via %s\n",
                comm->rank, next, machine_text("TRANSPORT", "SOCKET/double"));
        fflush(debug_file);
    }
    comm->announced = true;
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
    announce(comm);
    struct reduction reduction = {comm, sendbuff, recvbuff, count, types[datatype]};
    return queue_add(stream, reduce, &reduction, sizeof reduction) ? ncclUnhandledCudaError
                                                                   : ncclSuccess;
}
