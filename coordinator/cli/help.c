#include "coordinator/cli/help.h"

#include <ctype.h>

#define PURPOSE "the batch size and backend at which a model runs best on each kind of device"

enum {
    HELP_COLUMN = 30
};

void help_print_overview(FILE *out) {
    fputs("Usage: batchsweep COMMAND [OPTIONS]\n\nFinds " PURPOSE ".\n\nCommands:\n", out);
    for (size_t i = 0; commands[i]; i++)
        fprintf(out, "  %-10s %s\n", commands[i]->name, commands[i]->summary);
    fputs(
        "\n`batchsweep COMMAND --help` describes one; `batchsweep --version` gives the version.\n",
        out);
}

void help_print_command(const struct command *command) {
    printf("Usage: batchsweep %s [OPTIONS]%s%s\n\n%c%s.\n", command->name,
           *command->operands ? " " : "", command->operands,
           toupper((unsigned char)command->summary[0]), command->summary + 1);
    if (command->details)
        printf("\n%s", command->details);
    puts("\nOptions:");
    const struct flag *flag;
    for (size_t i = 0; (flag = command_flag_at(command, i)); i++) {
        char letter[] = {'-', flag->letter, ',', '\0'};
        char *usage = text_format("%3s --%s%s%s", flag->letter ? letter : "", flag->name,
                                  flag->value ? " " : "", flag->value ? flag->value : "");
        if (strlen(usage) > HELP_COLUMN)
            printf("  %s\n  %*s  %s\n", usage, HELP_COLUMN, "", flag->help);
        else
            printf("  %-*s  %s\n", HELP_COLUMN, usage, flag->help);
        free(usage);
    }
}

static const char man_opening[] =
    ".TH BATCHSWEEP 1 \"\" \"batchsweep " BATCHSWEEP_VERSION "\" \"User Commands\"\n"
    ".nh\n.ad l\n"
    ".SH NAME\nbatchsweep \\- find " PURPOSE "\n"
    ".SH SYNOPSIS\n.B batchsweep\n.I COMMAND\n.RI [ OPTIONS ]\n"
    ".br\n.B batchsweep \\-\\-version\n"
    ".SH OPTIONS\nEvery command takes:\n";

static const char man_closing[] =
    ".SH EXIT STATUS\n"
    ".TP\n.B 0\nDone.\n"
    ".TP\n.B 2\nBad usage, input or output path.\n"
    ".TP\n.B 3\nDone, with a finding: no usable point, a regression or an unhealthy device.\n"
    ".TP\n.B 74\nThe output could not be written.\n"
    ".TP\n.B 75\nStopped with work left; the same command resumes.\n"
    ".SH ENVIRONMENT\n"
    ".TP\n.B BATCHSWEEP_DEVICE_CLASS\nOverrides the name of this rank's device class.\n"
    ".TP\n.B BATCHSWEEP_ONNXRUNTIME\nThe libonnxruntime.so to use, in place of any other.\n"
    ".TP\n.B BATCHSWEEP_PYTHON\nThe interpreter that has PyTorch, JAX, TensorFlow, or pip's\n"
    "ONNX Runtime and CUDA libraries (python3).\n"
    ".SH FILES\nUnder the installation's prefix, such as /usr:\n"
    ".TP\n.B share/batchsweep/docs/\nThe manual, and the spec's JSON Schema.\n"
    ".TP\n.B share/batchsweep/examples/\nSpecs, models and probes to start from.\n"
    ".TP\n.B share/batchsweep/slurm/\nThe batch script, and examples of its use.\n"
    ".TP\n.B libexec/batchsweep/\nThe probes.\n"
    ".SH SEE ALSO\n.BR mpirun (1),\n.BR sbatch (1),\n.BR h5dump (1)\n";

/* Prints the text's first line between two pieces of markup. It escapes the characters that roff
 * would make typographic, so that an example can be pasted into a shell. */
static void man_line(const char *before, const char *text, const char *after) {
    static const char special[] = "\\-'`\"~^";
    static const char *const escapes[] = {"e", "-", "(aq", "(ga", "(dq", "(ti", "(ha"};
    fputs(before, stdout);
    for (; *text && *text != '\n'; text++) {
        const char *found = strchr(special, *text);
        if (found)
            printf("\\%s", escapes[found - special]);
        else
            putchar(*text);
    }
    fputs(after, stdout);
}

/* Blank lines separate paragraphs, and an indented line is an example. */
static void man_details(const char *details) {
    bool in_example = false;
    for (const char *line = details; line && *line; line += *line == '\n') {
        if (in_example != (*line == ' '))
            puts(in_example ? ".EE" : ".EX");
        in_example = *line == ' ';
        man_line(*line == '\n' ? ".PP" : "\\&", line, "\n");
        line += strcspn(line, "\n");
    }
    if (in_example)
        puts(".EE");
}

static void man_flag(const struct flag *flag) {
    puts(".TP");
    if (flag->letter)
        printf("\\fB\\-%c\\fR, ", flag->letter);
    man_line("\\fB\\-\\-", flag->name, "\\fR");
    if (flag->value)
        man_line(" \\fI", flag->value, "\\fR");
    man_line("\n\\&", flag->help, "\n");
}

static void man_command(const struct command *command) {
    man_line(".SS batchsweep ", command->name, " \\fR[OPTIONS] ");
    man_line("", command->operands, "\n");
    putchar(toupper((unsigned char)command->summary[0]));
    man_line("", command->summary + 1, ".\n");
    man_details(command->details);
    for (size_t i = 0; command_flag_at(command, i) != &help_flag; i++)
        man_flag(command_flag_at(command, i));
}

void help_print_man(void) {
    fputs(man_opening, stdout);
    man_flag(&help_flag);
    puts(".SH COMMANDS");
    for (size_t i = 0; commands[i]; i++)
        man_command(commands[i]);
    fputs(man_closing, stdout);
}

/* The script does not need the bash-completion package. */
static const char completion_opening[] =
    "# Completion for batchsweep, written by `batchsweep manual --completion`.\n"
    "_batchsweep() {\n"
    "    local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]}\n"
    "    local words='' flags='' paths=default\n"
    "    # Bash splits --flag=value into three words.\n"
    "    [[ $word != = ]] || word=''\n"
    "    [[ $before != = ]] || before=${COMP_WORDS[COMP_CWORD - 2]}\n"
    "    case $COMP_CWORD:${COMP_WORDS[1]} in\n"
    "    1:*) paths='' flags='--help --version' words='";

static const char completion_closing[] =
    "    esac\n"
    "    [[ $word != -* ]] || words=$flags paths=''\n"
    "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n"
    "    [[ -z $paths ]] || compopt -o \"$paths\"\n"
    "}\n"
    "complete -F _batchsweep batchsweep\n";

/* The placeholder decides: FILE and OUT complete to paths, DIR to folders, a|b to those words. */
static void complete_value(const struct flag *flag) {
    if (!flag->value || text_equal(flag->value, "FILE") || text_equal(flag->value, "OUT"))
        return;
    printf("        --%s", flag->name);
    if (flag->letter)
        printf(" | -%c", flag->letter);
    printf(") paths='%s'", text_equal(flag->value, "DIR") ? "dirnames" : "");
    if (islower((unsigned char)flag->value[0])) {
        printf(" words='");
        for (const char *at = flag->value; *at; at++)
            putchar(*at == '|' ? ' ' : *at);
        putchar('\'');
    }
    puts(" ;;");
}

static void complete_command(const struct command *command) {
    printf("    *:%s)\n        flags='", command->name);
    for (size_t i = 0; command_flag_at(command, i); i++)
        printf("%s--%s", i ? " " : "", command_flag_at(command, i)->name);
    puts("'");
    if (!command->max_operands)
        puts("        words=$flags paths=''");
    puts("        case $before in");
    for (size_t i = 0; command_flag_at(command, i); i++)
        complete_value(command_flag_at(command, i));
    puts("        esac\n        ;;");
}

void help_print_completion(void) {
    fputs(completion_opening, stdout);
    for (size_t i = 0; commands[i]; i++)
        printf("%s%s", i ? " " : "", commands[i]->name);
    puts("' ;;");
    for (size_t i = 0; commands[i]; i++)
        complete_command(commands[i]);
    fputs(completion_closing, stdout);
}
