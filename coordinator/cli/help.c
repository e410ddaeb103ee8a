/* The man page, in the man(7) macros. */
#include <ctype.h>

#include "coordinator/cli/help.h"

struct entry {
    const char *name, *text;
};

static const struct entry variables[] = {
    {"BATCHSWEEP_DEVICE_CLASS", "The name of this rank's class of device, in place of its own."},
    {"BATCHSWEEP_ONNXRUNTIME", "The libonnxruntime.so to use, such as a GPU build's."},
    {"BATCHSWEEP_PYTHON", "The interpreter that has PyTorch, JAX or TensorFlow (python3)."},
};

static const struct {
    enum status status;
    const char *text;
} statuses[] = {
    {STATUS_DONE, "Done."},
    {STATUS_BAD_INPUT, "Bad usage, input or output path."},
    {STATUS_FINDING, "Done, with a finding: no usable point, a regression or an unhealthy device."},
    {STATUS_CANNOT_WRITE, "The output could not be written."},
    {STATUS_STOPPED, "Stopped with work left; the same command resumes."},
};

static const struct entry files[] = {
    {"share/batchsweep/docs/", "The manual, and the spec's JSON Schema."},
    {"share/batchsweep/examples/", "Specs, models and probes to start from."},
    {"share/batchsweep/slurm/", "The batch script, and examples of its use."},
    {"libexec/batchsweep/", "The probes."},
};

/* Unescaped, roff would typeset these as characters that a shell does not take. */
static void print_escaped(const char *text, size_t length, FILE *out) {
    static const char special[] = "\\-'`\"~^";
    static const char *const escapes[] = {"e", "-", "(aq", "(ga", "(dq", "(ti", "(ha"};
    for (size_t i = 0; i < length; i++) {
        const char *found = strchr(special, text[i]);
        if (found)
            fprintf(out, "\\%s", escapes[found - special]);
        else
            fputc(text[i], out);
    }
}

static void print_text(const char *before, const char *text, const char *after, FILE *out) {
    fputs(before, out);
    print_escaped(text, strlen(text), out);
    fputs(after, out);
}

/* Blank lines part paragraphs, and an indented line is an example. */
static void print_details(const char *details, FILE *out) {
    bool in_example = false;
    for (const char *line = details; line && *line; line += *line == '\n') {
        size_t length = strcspn(line, "\n");
        if (in_example != (*line == ' '))
            fputs(in_example ? ".EE\n" : ".EX\n", out);
        in_example = *line == ' ';
        fputs(length ? "\\&" : ".PP", out);
        print_escaped(line, length, out);
        fputc('\n', out);
        line += length;
    }
    if (in_example)
        fputs(".EE\n", out);
}

static void print_flag(const struct flag *flag, FILE *out) {
    fputs(".TP\n", out);
    if (flag->letter)
        fprintf(out, "\\fB\\-%c\\fR, ", flag->letter);
    print_text("\\fB\\-\\-", flag->name, "\\fR", out);
    if (flag->value)
        print_text(" \\fI", flag->value, "\\fR", out);
    print_text("\n\\&", flag->help, "\n", out);
}

static void print_command(const struct command *command, FILE *out) {
    print_text(".SS batchsweep ", command->name, " \\fR[OPTIONS] ", out);
    print_text("", command->operands, "\n", out);
    fputc(toupper((unsigned char)command->summary[0]), out);
    print_text("", command->summary + 1, ".\n", out);
    print_details(command->details, out);
    for (size_t i = 0; command_flag_at(command, i); i++)
        print_flag(command_flag_at(command, i), out);
}

static void print_entries(const struct entry *entries, size_t count, FILE *out) {
    for (size_t i = 0; i < count; i++) {
        print_text(".TP\n.B ", entries[i].name, "\n", out);
        print_text("", entries[i].text, "\n", out);
    }
}

void manual_print_man(FILE *out) {
    fputs(".TH BATCHSWEEP 1 \"\" \"batchsweep " BATCHSWEEP_VERSION "\" \"User Commands\"\n"
          ".nh\n.ad l\n"
          ".SH NAME\nbatchsweep \\- find " MANUAL_PURPOSE "\n"
          ".SH SYNOPSIS\n.B batchsweep\n.I COMMAND\n.RI [ OPTIONS ]\n"
          ".br\n.B batchsweep \\-\\-version\n"
          ".SH OPTIONS\nEvery command takes:\n",
          out);
    print_flag(&help_flag, out);
    fputs(".SH COMMANDS\n", out);
    for (size_t i = 0; command_at(i); i++)
        print_command(command_at(i), out);
    fputs(".SH EXIT STATUS\n", out);
    for (size_t i = 0; i < COUNT_OF(statuses); i++)
        fprintf(out, ".TP\n.B %d\n%s\n", (int)statuses[i].status, statuses[i].text);
    fputs(".SH ENVIRONMENT\n", out);
    print_entries(variables, COUNT_OF(variables), out);
    fputs(".SH FILES\nUnder the installation's prefix, such as /usr:\n", out);
    print_entries(files, COUNT_OF(files), out);
    fputs(".SH SEE ALSO\n.BR mpirun (1),\n.BR sbatch (1),\n.BR h5dump (1)\n", out);
}
