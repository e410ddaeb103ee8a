/* Finds the subcommand, runs it, and turns its outcome into an exit status. */
#include <errno.h>
#include <signal.h>

#include "common/util/log.h"
#include "coordinator/cli/help.h"

extern const struct command run_command, check_command, init_command, backends_command,
    submit_command, status_command, report_command, merge_command, aggregate_command,
    compare_command, health_command, manual_command;

static const struct command *const commands[] = {
    &run_command,       &check_command,   &init_command,   &backends_command,
    &submit_command,    &status_command,  &report_command, &merge_command,
    &aggregate_command, &compare_command, &health_command, &manual_command,
};

const struct command *command_at(size_t index) {
    return index < COUNT_OF(commands) ? commands[index] : NULL;
}

static void print_overview(FILE *out) {
    fputs("Usage: batchsweep COMMAND [OPTIONS]\n\n"
          "Finds " MANUAL_PURPOSE ".\n\n"
          "Commands:\n",
          out);
    for (size_t i = 0; command_at(i); i++)
        fprintf(out, "  %-10s %s\n", command_at(i)->name, command_at(i)->summary);
    fputs(
        "\n`batchsweep COMMAND --help` describes one; `batchsweep --version` gives the version.\n",
        out);
}

static enum status run_named(char **argv, struct error *error) {
    const char *names[COUNT_OF(commands)];
    size_t count = 0;
    for (const struct command *command; (command = command_at(count));) {
        names[count++] = command->name;
        if (!text_equal(command->name, argv[1]))
            continue;
        struct arguments arguments;
        enum status status = STATUS_DONE;
        if (arguments_parse(command, argv, &arguments, error)) {
            if (arguments_has(&arguments, help_flag.name))
                command_print_help(command, stdout);
            else
                status = command->run(&arguments, error);
        }
        arguments_free(&arguments);
        return status;
    }
    const char *closest = text_closest(argv[1], names, count);
    if (closest)
        error_record(error, STATUS_BAD_INPUT, "unknown command \"%s\"; did you mean \"%s\"?",
                     argv[1], closest);
    error_record(error, STATUS_BAD_INPUT, "unknown command \"%s\"; see --help", argv[1]);
    return STATUS_BAD_INPUT;
}

static bool is_later(const char *rank) {
    return rank && !text_equal(rank, "0");
}

/* A launcher starts the same command line on every rank, and one message about it is enough. Under
 * mpirun the others must not fail either, or rank 0 would be killed before it has spoken. */
static enum status report_error(const struct error *error) {
    const char *mpi_rank = getenv("PMIX_RANK");
    if (error->status != STATUS_BAD_INPUT ||
        !is_later(mpi_rank ? mpi_rank : getenv("SLURM_PROCID")))
        return log_error(error);
    return mpi_rank ? STATUS_DONE : error->status;
}

int main(int argc, char **argv) {
    struct error error = {0};
    enum status status = STATUS_DONE;
    /* A file-size limit must fail a write, not end the process. */
    signal(SIGXFSZ, SIG_IGN);
    if (argc < 2) {
        print_overview(stderr);
        status = STATUS_BAD_INPUT;
    } else if (text_equal(argv[1], "--help") || text_equal(argv[1], "-h") ||
               text_equal(argv[1], "help")) {
        print_overview(stdout);
    } else if (text_equal(argv[1], "--version")) {
        puts("batchsweep " BATCHSWEEP_VERSION);
    } else {
        status = run_named(argv, &error);
    }
    if (fflush(stdout) != 0 || ferror(stdout))
        error_record(&error, STATUS_CANNOT_WRITE, "cannot write the output: %s", strerror(errno));
    return (int)(error.status ? report_error(&error) : status);
}
