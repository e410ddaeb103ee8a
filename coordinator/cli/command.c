#include "coordinator/cli/command.h"

#include <ctype.h>
#include <math.h>

#include "common/util/clock.h"

const struct flag help_flag = {"help", 'h', NULL, "show this help"};

struct flags {
    const struct flag **at;
    size_t count, capacity;
};

const struct flag *command_flag_at(const struct command *command, size_t index) {
    for (size_t i = 0; i < COMMAND_MAX_FLAG_LISTS; i++)
        for (const struct flag *flag = command->flags[i]; flag && flag->name; flag++)
            if (index-- == 0)
                return flag;
    return NULL;
}

static struct flags all_flags(const struct command *command) {
    struct flags flags = {0};
    for (const struct flag *flag; (flag = command_flag_at(command, flags.count));)
        vec_push(&flags, flag);
    vec_push(&flags, &help_flag);
    return flags;
}

static bool refuse_flag(const struct flags *flags, const char *name, struct error *error) {
    VEC(const char *) names = {0};
    for (size_t i = 0; i < flags->count; i++)
        vec_push(&names, flags->at[i]->name);
    const char *closest = text_closest(name + strspn(name, "-"), names.at, names.count);
    free(names.at);
    if (closest)
        return error_set(error, "unknown option %s; did you mean --%s?", name, closest);
    return error_set(error, "unknown option %s; see --help", name);
}

/* Takes the flag at **words, as --name, --name=VALUE, -n or -nVALUE, and its value. */
static bool take_flag(const struct flags *flags, char ***words, struct arguments *arguments,
                      struct error *error) {
    const char *word = **words;
    bool is_long = word[1] == '-';
    size_t length = is_long ? strcspn(word, "=") : 2;
    char *name = text_format("%.*s", (int)length, word);
    const char *value = word[length] ? word + length + is_long : NULL;
    const struct flag *flag = NULL;
    for (size_t i = 0; i < flags->count; i++)
        if (is_long ? text_equal(flags->at[i]->name, name + 2) : flags->at[i]->letter == name[1])
            flag = flags->at[i];
    if (flag && flag->value && !value && (*words)[1])
        value = *++*words;

    bool ok = true;
    if (!flag)
        ok = refuse_flag(flags, name, error);
    else if (flag->value && (!value || !*value))
        ok = error_set(error, "%s needs a value: %s %s", name, name, flag->value);
    else if (!flag->value && value)
        ok = error_set(error, "%s takes no value", name);
    else
        vec_push(&arguments->uses, (struct flag_use){flag, value ? value : ""});
    free(name);
    return ok;
}

static bool check_operands(const struct command *command, const struct strings *operands,
                           struct error *error) {
    if (operands->count < command->min_operands)
        return error_set(error, "needs %s; see --help", command->operands);
    if (operands->count > command->max_operands)
        return error_set(error, "unexpected argument \"%s\"; see --help",
                         operands->at[command->max_operands]);
    return true;
}

bool arguments_parse(const struct command *command, char **argv, struct arguments *arguments,
                     struct error *error) {
    *arguments = (struct arguments){.argv = argv};
    struct flags flags = all_flags(command);
    bool ok = true, past_flags = false;
    for (char **word = argv + 2; ok && *word; word++) {
        if (past_flags)
            strings_add(command->passes_on ? &arguments->passed_on : &arguments->operands, *word);
        else if (text_equal(*word, "--"))
            past_flags = true;
        else if ((*word)[0] == '-' && (*word)[1])
            ok = take_flag(&flags, &word, arguments, error);
        else
            strings_add(&arguments->operands, *word);
    }
    free(flags.at);
    if (ok && !arguments_has(arguments, help_flag.name))
        ok = check_operands(command, &arguments->operands, error);
    return ok || error_wrap(error, "%s", command->name);
}

void arguments_free(struct arguments *arguments) {
    strings_free(&arguments->operands);
    strings_free(&arguments->passed_on);
    free(arguments->uses.at);
}

const char *arguments_text(const struct arguments *arguments, const char *name) {
    for (size_t i = arguments->uses.count; i-- > 0;)
        if (text_equal(arguments->uses.at[i].flag->name, name))
            return arguments->uses.at[i].value;
    return NULL;
}

bool arguments_has(const struct arguments *arguments, const char *name) {
    return arguments_text(arguments, name) != NULL;
}

void arguments_all(const struct arguments *arguments, const char *name, struct strings *values) {
    for (size_t i = 0; i < arguments->uses.count; i++)
        if (text_equal(arguments->uses.at[i].flag->name, name))
            strings_add(values, arguments->uses.at[i].value);
}

bool arguments_number(const struct arguments *arguments, const char *name, double min, double max,
                      double *value, struct error *error) {
    const char *text = arguments_text(arguments, name);
    if (!text)
        return true;
    char *end;
    double number = strtod(text, &end);
    if (*end || !(number >= min && number <= max))
        return error_set(error, "--%s must be a number from %.15g to %.15g, not \"%s\"", name, min,
                         max, text);
    *value = number;
    return true;
}

bool arguments_duration(const struct arguments *arguments, const char *name, double *seconds,
                        struct error *error) {
    const char *text = arguments_text(arguments, name);
    if (!text)
        return true;
    double parsed = clock_parse_duration(text);
    if (!(parsed > 0))
        return error_set(error, "--%s must be SECONDS or H:MM:SS, above zero, not \"%s\"", name,
                         text);
    *seconds = parsed;
    return true;
}

static char *flag_usage(const struct flag *flag) {
    char letter[] = {'-', flag->letter, ',', '\0'};
    return text_format("%3s --%s%s%s", flag->letter ? letter : "", flag->name,
                       flag->value ? " " : "", flag->value ? flag->value : "");
}

void command_print_help(const struct command *command, FILE *out) {
    enum {
        HELP_COLUMN = 30
    };
    fprintf(out, "Usage: batchsweep %s [OPTIONS]%s%s\n\n%c%s.\n", command->name,
            *command->operands ? " " : "", command->operands,
            toupper((unsigned char)command->summary[0]), command->summary + 1);
    if (command->details)
        fprintf(out, "\n%s", command->details);
    fputs("\nOptions:\n", out);
    struct flags flags = all_flags(command);
    for (size_t i = 0; i < flags.count; i++) {
        char *usage = flag_usage(flags.at[i]);
        if (strlen(usage) > HELP_COLUMN)
            fprintf(out, "  %s\n  %*s", usage, HELP_COLUMN, "");
        else
            fprintf(out, "  %-*s", HELP_COLUMN, usage);
        fprintf(out, "  %s\n", flags.at[i]->help);
        free(usage);
    }
    free(flags.at);
}
