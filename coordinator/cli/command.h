/* The table of commands and their flags, and the parsing of a command line by that table. */
#ifndef BATCHSWEEP_CLI_COMMAND_H
#define BATCHSWEEP_CLI_COMMAND_H

#include <stdint.h>
#include <stdio.h>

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

/* A parsed command line. The strings in `uses` and `argv` belong to main. */
struct arguments {
    char **argv;
    struct strings operands;
    struct strings passed_on; /* the words after `--`, if the command has passes_on */
    VEC(struct flag_use) uses;
};

enum {
    COMMAND_MAX_FLAG_LISTS = 6
};

struct command {
    const char *name;
    const char *operands; /* for the usage line, such as "FILE..." */
    const char *summary;  /* one line */
    const char *details;  /* paragraphs and examples, each line ending in a line break */
    const struct flag *flags[COMMAND_MAX_FLAG_LISTS];
    size_t min_operands, max_operands;
    bool passes_on; /* the words after `--` are for another program, and are not operands */
    /* Returns the exit status. If it sets the error, main prints it and exits with its status. */
    enum status (*run)(const struct arguments *arguments, struct error *error);
};

extern const struct command *const commands[]; /* ends in NULL */
extern const struct flag help_flag;

/* NULL, with an error, if there is none of that name. */
const struct command *command_find(const char *name, struct error *error);

/* The command's flags, of which help_flag is the last; NULL after that. */
const struct flag *command_flag_at(const struct command *command, size_t index);
bool flag_is_in(const struct flag *list, const struct flag *flag);

/* Parses main's argv, once in a process. Free the arguments even if it fails. */
bool arguments_parse(const struct command *command, int argc, char **argv,
                     struct arguments *arguments, struct error *error);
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

#endif
