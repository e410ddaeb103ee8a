/* The completion script for bash. It needs nothing of the bash-completion package. */
#include <ctype.h>

#include "coordinator/cli/help.h"

static const char opening[] =
    "# Completion for batchsweep, written by `batchsweep manual --completion`.\n"
    "_batchsweep() {\n"
    "    local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]}\n"
    "    local words='' flags='' paths=default\n"
    "    # Bash splits --flag=value into three words.\n"
    "    [[ $word != = ]] || word=''\n"
    "    [[ $before != = ]] || before=${COMP_WORDS[COMP_CWORD - 2]}\n"
    "    case $COMP_CWORD:${COMP_WORDS[1]} in\n";

static const char closing[] = "    esac\n"
                              "    [[ $word != -* ]] || words=$flags paths=''\n"
                              "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n"
                              "    [[ -z $paths ]] || compopt -o \"$paths\"\n"
                              "}\n"
                              "complete -F _batchsweep batchsweep\n";

/* A value's name says what completes it: FILE or OUT a path, DIR a folder, a|b those words. */
static void print_value(const struct flag *flag, FILE *out) {
    if (!flag->value || text_equal(flag->value, "FILE") || text_equal(flag->value, "OUT"))
        return;
    fprintf(out, "        --%s", flag->name);
    if (flag->letter)
        fprintf(out, " | -%c", flag->letter);
    fprintf(out, ") paths='%s'", text_equal(flag->value, "DIR") ? "dirnames" : "");
    if (islower((unsigned char)flag->value[0])) {
        fputs(" words='", out);
        for (const char *at = flag->value; *at; at++)
            fputc(*at == '|' ? ' ' : *at, out);
        fputc('\'', out);
    }
    fputs(" ;;\n", out);
}

static void print_command(const struct command *command, FILE *out) {
    fprintf(out, "    *:%s)\n        flags='", command->name);
    for (size_t i = 0; command_flag_at(command, i); i++)
        fprintf(out, "--%s ", command_flag_at(command, i)->name);
    fprintf(out, "--%s'\n", help_flag.name);
    if (!command->max_operands)
        fputs("        words=$flags paths=''\n", out);
    fputs("        case $before in\n", out);
    for (size_t i = 0; command_flag_at(command, i); i++)
        print_value(command_flag_at(command, i), out);
    fputs("        esac\n        ;;\n", out);
}

void manual_print_completion(FILE *out) {
    fputs(opening, out);
    fprintf(out, "    1:*) paths='' flags='--%s --version' words='", help_flag.name);
    for (size_t i = 0; command_at(i); i++)
        fprintf(out, "%s%s", i ? " " : "", command_at(i)->name);
    fputs("' ;;\n", out);
    for (size_t i = 0; command_at(i); i++)
        print_command(command_at(i), out);
    fputs(closing, out);
}
