/* Finds the command, runs it, and turns its outcome into an exit status. */
#include <errno.h>
#include <signal.h>

#include "common/util/log.h"
#include "coordinator/cli/help.h"
#include "coordinator/store/h5_layout.h"

static enum status dispatch(int argc, char **argv, struct error *error) {
    const struct command *command = command_find(argv[1], error);
    struct arguments arguments = {0};
    enum status status = STATUS_DONE;
    if (command && arguments_parse(command, argc, argv, &arguments, error)) {
        if (arguments_has(&arguments, help_flag.name))
            help_print_command(command);
        else
            status = command->run(&arguments, error);
    }
    arguments_free(&arguments);
    return status;
}

/* Every rank of a run gets the same command line, so only rank 0 reports a usage error. Under
 * mpirun the other ranks also exit with 0, or mpirun would kill rank 0 before it has printed the
 * message. The processes of any other command are independent, whatever started them. */
static enum status report_error(const char *command, const struct error *error) {
    const char *mpi_rank = getenv("PMIX_NAMESPACE") ? getenv("PMIX_RANK") : NULL,
               *rank = mpi_rank ? mpi_rank : getenv("SLURM_PROCID");
    if (error->status != STATUS_BAD_INPUT || !rank || text_equal(rank, "0") ||
        !text_equal(command, "run"))
        return log_error(error);
    return mpi_rank ? STATUS_DONE : error->status;
}

int main(int argc, char **argv) {
    struct error error = {0};
    enum status status = STATUS_DONE;
    /* A file-size limit must fail a write, not end the process. */
    signal(SIGXFSZ, SIG_IGN);
    h5_forgo_locks();
    if (argc < 2) {
        help_print_overview(stderr);
        status = STATUS_BAD_INPUT;
    } else if (text_equal(argv[1], "--help") || text_equal(argv[1], "-h") ||
               text_equal(argv[1], "help")) {
        help_print_overview(stdout);
    } else if (text_equal(argv[1], "--version")) {
        puts("batchsweep " BATCHSWEEP_VERSION);
    } else {
        status = dispatch(argc, argv, &error);
    }
    if (fflush(stdout) != 0 || ferror(stdout))
        error_set_write(&error, "cannot write the output: %s", strerror(errno));
    return (int)(error.status ? report_error(argv[1], &error) : status);
}
