/* Subcommands and their flags as data, which drive parsing, help, the man page and completion. */
#ifndef BATCHSWEEP_CLI_COMMAND_H
#define BATCHSWEEP_CLI_COMMAND_H

#include <stdio.h>

#include "common/util/error.h"
#include "common/util/memory.h"
#include "common/util/text.h"

struct flag {
    const char *name;  /* without the dashes; NULL ends a list */
    char letter;       /* or 0 */
    const char *value; /* such as "FILE", or NULL for a switch */
    const char *help;
};

struct flag_use {
    const struct flag *flag;
    const char *value; /* "" for a switch */
};

/* A parsed command line. The strings in `uses` and `argv` are main's. */
struct arguments {
    char **argv;
    struct strings operands;
    struct strings passed_on; /* what follows `--`, for a command that passes words on */
    VEC(struct flag_use) uses;
};

enum {
    COMMAND_MAX_FLAG_LISTS = 4
};

struct command {
    const char *name;
    const char *operands; /* for the usage line, such as "FILE..." */
    const char *summary;  /* one line */
    const char *details;  /* paragraphs and examples, each line ending in a line break */
    const struct flag *flags[COMMAND_MAX_FLAG_LISTS];
    size_t min_operands, max_operands;
    bool passes_on;
    /* Returns the exit status. If it fills the error, main prints that and exits with its status.
     */
    enum status (*run)(const struct arguments *arguments, struct error *error);
};

/* The commands in the order of the help; NULL past the last. */
const struct command *command_at(size_t index);

/* A command's own flags; NULL past the last. */
const struct flag *command_flag_at(const struct command *command, size_t index);

/* `--help`, which every command takes. */
extern const struct flag help_flag;

/* Parses the words after the command's name. Free the arguments whatever it returns. */
bool arguments_parse(const struct command *command, char **argv, struct arguments *arguments,
                     struct error *error);
void arguments_free(struct arguments *arguments);

/* A flag's last value, or NULL if it was not given. */
const char *arguments_text(const struct arguments *arguments, const char *name);
bool arguments_has(const struct arguments *arguments, const char *name);

/* Appends every value of a flag that may be repeated. */
void arguments_all(const struct arguments *arguments, const char *name, struct strings *values);

/* Each leaves *value alone if the flag was not given. A duration is SECONDS or [D-]H:MM:SS. */
bool arguments_number(const struct arguments *arguments, const char *name, double min, double max,
                      double *value, struct error *error);
bool arguments_duration(const struct arguments *arguments, const char *name, double *seconds,
                        struct error *error);

void command_print_help(const struct command *command, FILE *out);

#endif
