#include "worker/probes/onnx/reason.h"

#include <regex.h>
#include <stdlib.h>

#include "common/util/text.h"

enum {
    MAX_GROUPS = 2
};

/* The groups of a regular expression's first match, the whole match first. */
static bool find(const char *pattern, const char *text, regmatch_t groups[MAX_GROUPS]) {
    regex_t regex;
    if (regcomp(&regex, pattern, REG_EXTENDED) != 0)
        return false;
    bool found = regexec(&regex, text, MAX_GROUPS, groups, 0) == 0;
    regfree(&regex);
    return found;
}

static void cut(char *start, const char *end) {
    memmove(start, end, strlen(end) + 1);
}

static void cut_all(char *text, const char *pattern) {
    for (regmatch_t match[MAX_GROUPS]; find(pattern, text, match);)
        cut(text + match->rm_so, text + match->rm_eo);
}

/* Past the next word, in which spaces within brackets do not count, and the space after it. */
static const char *skip_word(const char *at, bool *has_parameters) {
    for (int depth = 0; *at && (*at != ' ' || depth > 0); at++) {
        *has_parameters |= *at == '(' && !depth;
        depth += (strchr("(<[{", *at) != NULL) - (strchr(")>]}", *at) != NULL);
    }
    return at + (*at == ' ');
}

/* Past `TYPE NAME(PARAMETERS) const [with T = ...] `, or `start` if no signature is there. */
static const char *skip_signature(const char *start) {
    bool found = false;
    const char *at = start;
    while (*at && !found)
        at = skip_word(at, &found);
    while (text_starts_with(at, "const ") || text_starts_with(at, "const::") ||
           text_starts_with(at, "mutable>") || text_starts_with(at, "[with "))
        at = skip_word(at, &found);
    return found && *at ? at : start;
}

/* Past `CONDITION was false. `, unless that is all that the message says. */
static const char *skip_condition(const char *at) {
    static const char verdict[] = " was false. ";
    const char *found = strstr(at, verdict);
    return found && found[strlen(verdict)] ? found + strlen(verdict) : at;
}

/* A source file with its path is followed by a signature, and one without by a function's name. */
static void cut_sources(char *text) {
    regmatch_t match[MAX_GROUPS];
    while (find("[^ ]+\\.(cc|cpp|cu|cuh|h|hpp):[0-9]+ ", text, match)) {
        char *start = text + match->rm_so;
        const char *end = text + match->rm_eo;
        bool unused = false, has_path = memchr(start, '/', (size_t)(end - start)) != NULL;
        cut(start, skip_condition(has_path ? skip_signature(end) : skip_word(end, &unused)));
    }
}

/* A failed call into CUDA is quoted with its arguments, which can take hundreds of characters. */
static void cut_arguments(char *text) {
    regmatch_t match[MAX_GROUPS];
    if (find(" ; expr=[^(;]*\\(([^;]*)\\);", text, match))
        cut(text + match[1].rm_so, text + match[1].rm_eo);
}

/* A node within a Loop or an If comes after that one, so the last is the one that failed. */
static char *cut_nodes(char *text) {
    char *node = text_copy("");
    regmatch_t match[MAX_GROUPS];
    static const char closing[] = "' Status Message: ";
    const char *end;
    while (
        find("Non-zero status code returned while running ([^ ]+) node\\. Name:'", text, match) &&
        (end = strstr(text + match->rm_eo, closing))) {
        const char *name = text + match->rm_eo;
        int name_length = (int)(end - name);
        const char *quote = name_length ? "\"" : "";
        free(node);
        node = text_format(" (in %.*s node%s%s%.*s%s)", match[1].rm_eo - match[1].rm_so,
                           text + match[1].rm_so, name_length ? " " : "", quote, name_length, name,
                           quote);
        cut(text + match->rm_so, end + strlen(closing));
    }
    return node;
}

static char *on_one_line(const char *message) {
    struct text line = {0};
    for (size_t length; *(message += strspn(message, " \t\r\n")); message += length) {
        length = strcspn(message, " \t\r\n");
        text_add_item(&line, " ", "%.*s", (int)length, message);
    }
    return text_take(&line);
}

char *reason_extract(const char *message) {
    char *text = on_one_line(message), *node = cut_nodes(text);
    char *loaded = text_starts_with(text, "Load model from ") ? strstr(text, " failed:") : NULL;
    if (loaded)
        cut(text, loaded + strlen(" failed:"));
    cut_all(text, "\\[ONNXRuntimeError\\] : [0-9]+ : [A-Z_]+ : |Exception during [a-z]+: |"
                  " ?Stacktrace:.*| ; file=[^ ]+ ; line=[0-9]+| ; GPU=-?[0-9]+ ; hostname=[^ ]*");
    cut_sources(text);
    cut_arguments(text);
    char *whole = text_format("%s%s", *text ? text : message, node), *reason = on_one_line(whole);
    free(whole);
    free(node);
    free(text);
    return reason;
}
