#include "coordinator/cli/command.h"

#include <getopt.h>

#include "common/util/clock.h"

/* Every command, in the order of the help. NAME.c in this folder defines NAME_command. */
#define COMMANDS(X)                                                                                \
    X(run), X(check), X(init), X(backends), X(submit), X(status), X(report), X(merge),             \
        X(aggregate), X(compare), X(history), X(health), X(capacity), X(export), X(manual)
#define VARIABLE(name) name##_command
#define ADDRESS(name) &name##_command

extern const struct command COMMANDS(VARIABLE);
const struct command *const commands[] = {COMMANDS(ADDRESS), NULL};

const struct flag help_flag = {"help", 'h', NULL, "show this help"};

/* getopt_long returns a flag's letter, or one of these. */
enum {
    KEY_OPERAND = 1,
    KEY_NO_VALUE = ':',
    KEY_FIRST_LONG = 256 /* plus the index of a flag that has no letter */
};

const struct command *command_find(const char *name, struct error *error) {
    const char *names[COUNT_OF(commands) - 1];
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        names[i] = commands[i]->name;
        if (text_equal(names[i], name))
            return commands[i];
    }
    error_set(error, "unknown command \"%s\"", name);
    if (!error_suggest(error, name, names, COUNT_OF(names)))
        error_append(error, "; see --help");
    return NULL;
}

const struct flag *command_flag_at(const struct command *command, size_t index) {
    for (size_t i = 0; i < COMMAND_MAX_FLAG_LISTS; i++)
        for (const struct flag *flag = command->flags[i]; flag && flag->name; flag++)
            if (index-- == 0)
                return flag;
    return index == 0 ? &help_flag : NULL;
}

bool flag_is_in(const struct flag *list, const struct flag *flag) {
    while (list->name && list != flag)
        list++;
    return list == flag;
}

static int flag_key(const struct flag *flag, size_t index) {
    return flag->letter ? flag->letter : KEY_FIRST_LONG + (int)index;
}

static bool refuse_flag(const struct command *command, const char *name, struct error *error) {
    VEC(const char *) names = {0};
    for (const struct flag *flag; (flag = command_flag_at(command, names.count));)
        vec_push(&names, flag->name);
    const char *closest = text_closest(name + strspn(name, "-"), names.at, names.count);
    free(names.at);
    if (closest)
        return error_set(error, "unknown option %s; did you mean --%s?", name, closest);
    return error_set(error, "unknown option %s; see --help", name);
}

/* Records the flag that getopt_long found in `word`. Abbreviations are refused, because a flag of
 * a later release could make one ambiguous and break the scripts that use it. */
static bool add_flag(const struct command *command, int key, const char *word,
                     struct arguments *arguments, struct error *error) {
    const struct flag *flag;
    for (size_t i = 0; (flag = command_flag_at(command, i)) && flag_key(flag, i) != key;)
        i++;
    bool is_long = word[1] == '-', ok = true;
    char *name = text_format("%.*s", is_long ? (int)strcspn(word, "=") : 2, word);
    if (!flag || (is_long && !text_equal(flag->name, name + 2)))
        ok = refuse_flag(command, name, error);
    else if (flag->value && (!optarg || !*optarg))
        ok = error_set(error, "%s needs a value: %s %s", name, name, flag->value);
    else if (!flag->value && optarg)
        ok = error_set(error, "%s takes no value", name);
    else
        vec_push(&arguments->uses, (struct flag_use){flag, optarg ? optarg : ""});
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

bool arguments_parse(const struct command *command, int argc, char **argv,
                     struct arguments *arguments, struct error *error) {
    *arguments = (struct arguments){.argv = argv};
    VEC(struct option) options = {0};
    struct text letters = {0};
    /* "-" returns operands in order and leaves argv as it is, even under POSIXLY_CORRECT. ":" turns
     * off getopt's messages. A switch's value is optional, so that add_flag can refuse it. */
    text_add(&letters, "-:");
    for (const struct flag *flag; (flag = command_flag_at(command, options.count));) {
        vec_push(&options,
                 (struct option){flag->name, flag->value ? required_argument : optional_argument,
                                 NULL, flag_key(flag, options.count)});
        if (flag->letter)
            text_addf(&letters, "%c%s", flag->letter, flag->value ? ":" : "::");
    }
    vec_push(&options, (struct option){0});

    char **words = argv + 1; /* getopt_long skips the first, which is the command's name */
    bool ok = true;
    while (ok) {
        const char *word = words[optind];
        int key = getopt_long(argc - 1, words, letters.data, options.at, NULL);
        if (key == -1)
            break;
        if (key == KEY_OPERAND)
            strings_add(&arguments->operands, word);
        else
            ok = add_flag(command, key == KEY_NO_VALUE ? optopt : key, word, arguments, error);
    }
    for (char **rest = words + optind; ok && *rest; rest++) /* after `--` */
        strings_add(command->passes_on ? &arguments->passed_on : &arguments->operands, *rest);
    free(options.at);
    free(letters.data);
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
