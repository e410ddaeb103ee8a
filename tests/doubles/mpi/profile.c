/* A double of a few MPI calls, preloaded in front of the real library. At MPI_Finalize it prints
 * the rank's counts of messages on stdout, as UCX does its warnings. With MPI_DOUBLE_NO_THREADS
 * set, it provides only MPI_THREAD_SINGLE. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static int sent, received;

int MPI_Init_thread(int *argc, char ***argv, int required, int *provided) {
    int level = getenv("MPI_DOUBLE_NO_THREADS") ? MPI_THREAD_SINGLE : required;
    return PMPI_Init_thread(argc, argv, level, provided);
}

int MPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request *request) {
    sent++;
    return PMPI_Isend(buf, count, datatype, dest, tag, comm, request);
}

int MPI_Imrecv(void *buf, int count, MPI_Datatype type, MPI_Message *message,
               MPI_Request *request) {
    received++;
    return PMPI_Imrecv(buf, count, type, message, request);
}

int MPI_Finalize(void) {
    printf("MPI double: sent %d received %d\n", sent, received);
    fflush(stdout);
    return PMPI_Finalize();
}
