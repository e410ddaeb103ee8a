#include "common/mpi/comm.h"

#include <fcntl.h>
#include <mpi.h>
#include <pthread.h>
#include <unistd.h>

#include "common/util/child.h"
#include "common/util/clock.h"

static const double EXIT_TIMEOUT_S = 30, DRAIN_TIMEOUT_S = 10;

/* A send or receive in progress. Receives do not block either, since a large message never
 * completes if its sender freezes. */
struct transfer {
    MPI_Request request;
    char *bytes;
    int length, rank;
};

struct transfers {
    struct transfer *at;
    size_t count, capacity;
};

struct comm {
    bool launched;
    int rank, size;
    FILE *output;
    struct transfers sending, receiving;
    int64_t *sent; /* messages, by rank */
    int64_t received;
};

/* The tasks of the srun that started this process, if one did. */
static double slurm_tasks(void) {
    if (getenv("OMPI_COMM_WORLD_SIZE"))
        return 0; /* under mpirun, the Slurm step is that of its daemons */
    if (getenv("SLURM_STEP_NUM_TASKS"))
        return environment_number("SLURM_STEP_NUM_TASKS");
    bool in_step = getenv("SLURM_STEP_ID") || getenv("SLURM_STEPID");
    return in_step ? environment_number("SLURM_NTASKS") : 0;
}

static FILE *set_stdout_aside(void) {
    FILE *output = fdopen(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), "w");
    if (output)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    return output ? output : stdout;
}

/* A site's default srun may speak a PMI that this MPI library lacks, so a lone task does without.
 * Slurm's cray_shasta sets only PALS_RANKID. */
static bool is_launched(void) {
    return getenv("OMPI_COMM_WORLD_SIZE") || getenv("PMIX_RANK") ||
           (getenv("PMI_RANK") && environment_number("PMI_SIZE") != 1) ||
           (getenv("PALS_RANKID") && slurm_tasks() > 1);
}

struct comm *comm_open(struct error *error) {
    struct comm *comm = memory_new(1, sizeof *comm);
    *comm = (struct comm){.size = 1, .output = stdout};
    comm->launched = is_launched();
    int thread_level = MPI_THREAD_FUNNELED;
    if (comm->launched) {
        comm->output = set_stdout_aside();
        MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &thread_level);
        MPI_Comm_rank(MPI_COMM_WORLD, &comm->rank);
        MPI_Comm_size(MPI_COMM_WORLD, &comm->size);
    }
    comm->sent = memory_new((size_t)comm->size, sizeof *comm->sent);
    if (thread_level < MPI_THREAD_FUNNELED)
        error_record(error, STATUS_BAD_INPUT,
                     "this MPI library allows no threads, and each rank needs a second one: use a "
                     "build that provides MPI_THREAD_FUNNELED");
    if (comm->size == 1 && slurm_tasks() > 1)
        error_record(error, STATUS_BAD_INPUT,
                     "Slurm started %.0f tasks, but MPI sees only one: use `srun --mpi=pmix` "
                     "(`srun --mpi=list` shows what this cluster has), or mpirun",
                     slurm_tasks());
    if (!error->status)
        return comm;
    comm_close(comm, error->status);
    return NULL;
}

int comm_rank(const struct comm *comm) {
    return comm->rank;
}

int comm_size(const struct comm *comm) {
    return comm->size;
}

FILE *comm_output(const struct comm *comm) {
    return comm->output;
}

char *comm_library(void) {
    char version[MPI_MAX_LIBRARY_VERSION_STRING] = "";
    int length;
    MPI_Get_library_version(version, &length);
    return text_format("%.*s", (int)strcspn(version, ",\n"), version);
}

static bool is_done(struct transfer *transfer) {
    int done;
    MPI_Test(&transfer->request, &done, MPI_STATUS_IGNORE);
    return done;
}

static void forget_sent(struct transfers *sending) {
    size_t kept = 0;
    for (size_t i = 0; i < sending->count; i++) {
        if (is_done(&sending->at[i]))
            free(sending->at[i].bytes);
        else
            sending->at[kept++] = sending->at[i];
    }
    sending->count = kept;
}

void comm_send(struct comm *comm, struct message message) {
    struct transfer transfer = {.bytes = message_encode(message)};
    /* The tag names the receiving thread. Only earlier releases read it. */
    MPI_Isend(transfer.bytes, (int)strlen(transfer.bytes), MPI_CHAR, message.rank,
              message_is_for_worker(&message), MPI_COMM_WORLD, &transfer.request);
    vec_push(&comm->sending, transfer);
    comm->sent[message.rank]++;
}

static bool start_receiving(struct transfers *receiving) {
    int found;
    MPI_Message handle;
    MPI_Status status;
    MPI_Improbe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &found, &handle, &status);
    if (!found)
        return false;
    struct transfer transfer = {.rank = status.MPI_SOURCE};
    MPI_Get_count(&status, MPI_CHAR, &transfer.length);
    transfer.bytes = memory_resize(NULL, (size_t)transfer.length, 1);
    MPI_Imrecv(transfer.bytes, transfer.length, MPI_CHAR, &handle, &transfer.request);
    vec_push(receiving, transfer);
    return true;
}

static bool is_first_from_its_rank(const struct transfers *receiving, size_t index) {
    for (size_t i = 0; i < index; i++)
        if (receiving->at[i].rank == receiving->at[index].rank)
            return false;
    return true;
}

static bool take_received(struct transfers *receiving, struct message *message) {
    for (size_t i = 0; i < receiving->count; i++) {
        struct transfer *transfer = &receiving->at[i];
        if (!is_first_from_its_rank(receiving, i) || !is_done(transfer))
            continue;
        *message = message_decode(transfer->bytes, (size_t)transfer->length, transfer->rank);
        free(transfer->bytes);
        memmove(transfer, transfer + 1, (--receiving->count - i) * sizeof *transfer);
        return true;
    }
    return false;
}

bool comm_receive(struct comm *comm, struct message *message) {
    if (comm->size == 1)
        return false;
    forget_sent(&comm->sending);
    /* A failed MPI_Improbe reads the network, and only the next one sees what came. */
    for (int misses = 0; misses < 2; misses += !start_receiving(&comm->receiving))
        if (take_received(&comm->receiving, message)) {
            comm->received++;
            return true;
        }
    return false;
}

static void *exit_after_timeout(void *status) {
    for (double end = clock_now() + EXIT_TIMEOUT_S; clock_now() < end;)
        clock_sleep(1);
    _exit(*(enum status *)status);
}

static void start_exit_watchdog(enum status status) {
    pthread_t thread;
    fflush(NULL);
    if (pthread_create(&thread, NULL, exit_after_timeout, memory_copy(&status, 1, sizeof status)) ==
        0)
        pthread_detach(thread);
}

static void free_transfers(struct transfers *transfers) {
    for (size_t i = 0; i < transfers->count; i++)
        free(transfers->at[i].bytes);
    free(transfers->at);
}

/* MPI_Finalize requires that every message has been received, so the ranks add up how many were
 * sent to each. A rank of an earlier release takes no part in that, hence the time-out. */
static void drain(struct comm *comm) {
    MPI_Request sum;
    int64_t *addressed = &comm->sent[0];
    MPI_Ireduce_scatter_block(MPI_IN_PLACE, addressed, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD,
                              &sum);
    for (double end = clock_now() + DRAIN_TIMEOUT_S; clock_now() < end; clock_sleep(1e-4)) {
        for (struct message message; comm_receive(comm, &message);)
            message_free(&message);
        int summed;
        MPI_Test(&sum, &summed, MPI_STATUS_IGNORE);
        if (summed && comm->received == *addressed && !comm->sending.count)
            return;
    }
}

void comm_close(struct comm *comm, enum status status) {
    if (comm->launched) {
        start_exit_watchdog(status);
        drain(comm);
        MPI_Finalize();
    }
    if (comm->output != stdout)
        fclose(comm->output);
    free(comm->sent);
    free_transfers(&comm->sending);
    free_transfers(&comm->receiving);
    free(comm);
}

_Noreturn void comm_abort(struct comm *comm, enum status status) {
    start_exit_watchdog(status);
    if (comm->launched) {
        clock_sleep(0.2); /* lets the launcher forward what was printed */
        MPI_Abort(MPI_COMM_WORLD, (int)status);
    }
    _exit((int)status);
}
