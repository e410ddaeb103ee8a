#include "common/spec/document.h"

#include <math.h>
#include <stdio.h>

#include "common/encoding/encoding.h"
#include "common/spec/limits.h"
#include "common/util/map.h"
#include "common/util/memory.h"

enum {
    QUOTED_BYTES = 24
};

struct scanner {
    char *at;
    int line, token_line, depth;
    const char *end; /* the outermost closing bracket, once it is reached */
    bool after_value;
    char *comma;    /* the last token, if that was a comma after a value */
    VEC(int) lines; /* of every key and value, in the text's order */
    size_t lines_used;
    struct fault *fault;
};

/* White space includes the Unicode spaces in text pasted from web pages, and a byte order mark. */
static size_t space_length(const char *at) {
    static const char *const spaces[] = {"\u00A0", "\u202F", "\u200B", "\u3000", "\uFEFF"};
    if ((unsigned char)*at < 0x80)
        return *at && strchr(" \t\n\f\v", *at);
    for (size_t i = 0; i < COUNT_OF(spaces); i++)
        if (text_starts_with(at, spaces[i]))
            return strlen(spaces[i]);
    return 0;
}

/* 0 if no comment starts here, or if it is never closed. */
static size_t comment_length(const char *at) {
    if (at[0] == '#' || (at[0] == '/' && at[1] == '/'))
        return strcspn(at, "\n");
    const char *end = at[0] == '/' && at[1] == '*' ? strstr(at + 2, "*/") : NULL;
    return end ? (size_t)(end + 2 - at) : 0;
}

static void blank(struct scanner *scanner, size_t length) {
    for (; length--; scanner->at++) {
        if (*scanner->at == '\n')
            scanner->line++;
        else
            *scanner->at = ' ';
    }
}

static bool scan_string(struct scanner *scanner) {
    for (scanner->at++; *scanner->at != '"'; scanner->at++) {
        const char *at = scanner->at;
        if (!*at || *at == '\n')
            return fault_on_line(scanner->fault, scanner->line, "a closing quote is missing");
        if (*at != '\\')
            continue;
        if (!at[1] || !strchr("\"\\/bfnrtu", at[1]) ||
            (at[1] == 'u' && strspn(at + 2, "0123456789abcdefABCDEF") < 4))
            return fault_on_line(scanner->fault, scanner->line,
                                 "a backslash starts no escape; write \\\\, or / in a path");
        if (text_starts_with(at, "\\u0000"))
            return fault_on_line(scanner->fault, scanner->line, "a text cannot hold \\u0000");
        scanner->at++;
    }
    scanner->at++;
    return true;
}

/* A key, a value, or the bracket that opens one. */
static bool scan_value(struct scanner *scanner) {
    if (text_starts_with(scanner->at, "/*"))
        return fault_on_line(scanner->fault, scanner->line, "this comment is not closed with */");
    if (scanner->lines.count == SPEC_MAX_VALUES)
        return fault_on_line(scanner->fault, scanner->line,
                             "more than the limit of %d keys and values; split the spec",
                             SPEC_MAX_VALUES);
    vec_push(&scanner->lines, scanner->line);
    scanner->after_value = *scanner->at != '{' && *scanner->at != '[';
    if (*scanner->at == '"')
        return scan_string(scanner);
    if (!scanner->after_value && ++scanner->depth > SPEC_MAX_DEPTH)
        return fault_on_line(scanner->fault, scanner->line,
                             "nested deeper than the limit of %d levels", SPEC_MAX_DEPTH);
    scanner->at++;
    while (scanner->after_value && !strchr("{}[],:\"/#", *scanner->at) &&
           !space_length(scanner->at))
        scanner->at++;
    return true;
}

static bool scan_token(struct scanner *scanner) {
    char token = *scanner->at;
    scanner->token_line = scanner->line;
    bool closes = token == '}' || token == ']';
    if (closes && scanner->comma)
        *scanner->comma = ' ';
    scanner->comma = token == ',' && scanner->after_value ? scanner->at : NULL;
    if (!closes && token != ',' && token != ':')
        return scan_value(scanner);
    if (closes && --scanner->depth == 0 && !scanner->end)
        scanner->end = scanner->at;
    scanner->after_value = closes;
    scanner->at++;
    return true;
}

static bool scan(struct scanner *scanner) {
    while (*scanner->at) {
        size_t ignored = space_length(scanner->at) + comment_length(scanner->at);
        if (ignored)
            blank(scanner, ignored);
        else if (!scan_token(scanner))
            return false;
    }
    return scanner->lines.count ||
           fault_on_line(scanner->fault, 0,
                         "is empty; `batchsweep init` writes a spec to start from");
}

static int line_at(const char *text, const char *place) {
    int line = 1;
    for (; text < place; text++)
        line += *text == '\n';
    return line;
}

/* `place` is a token's start, and `last` the character before it that is not white space. */
static const char *syntax_advice(const char *place, char last, bool closed) {
    if (*place == '\'' || text_starts_with(place, "\u201C") || text_starts_with(place, "\u201D"))
        return "use straight double quotes";
    if (*place == '`')
        return "remove the Markdown fences";
    if (closed)
        return "it comes after the end of the outermost brackets; remove it, or a bracket before "
               "it";
    if (strchr("}],", *place))
        return "a value is missing, or the brackets do not match";
    if (!strchr("{[,:", last))
        return "a comma or a colon is missing before it";
    return "keys and texts go in double quotes, numbers in digits, and true, false and null in "
           "small letters";
}

/* cJSON points one byte into a key that lacks its quote, and may point into a number. */
static const char *token_start(const char *text, const char *place) {
    while (place > text && !strchr(" \n{}[],:\"", place[-1]))
        place--;
    return place + strspn(place, " \n");
}

static bool refuse_syntax(const struct scanner *scanner, const char *text, const char *place) {
    if (scanner->depth > 0 && !place[strspn(place, " \n")])
        return fault_on_line(scanner->fault, scanner->token_line,
                             "the text ends too early; a closing bracket is missing");
    const char *before = place = token_start(text, place);
    while (before > text && strchr(" \n", before[-1]))
        before--;
    char quoted[QUOTED_BYTES + 1];
    snprintf(quoted, sizeof quoted, "%.*s", (int)strcspn(place, "\n"), place);
    return fault_on_line(scanner->fault, line_at(text, place), "not valid JSON at `%.*s`; %s",
                         (int)text_valid_length(quoted), quoted,
                         syntax_advice(place, before > text ? before[-1] : ':',
                                       scanner->end && place > scanner->end));
}

static bool check_keys_differ(const cJSON *object, struct fault *fault) {
    struct map seen = {0};
    bool ok = true;
    for (cJSON *member = object->child; ok && member; member = member->next) {
        const cJSON *first = map_get(&seen, member->string);
        if (first)
            ok = fault_at(fault, member, "duplicate key \"%s\", first given on line %d; remove one",
                          member->string, fault_line_of(first));
        map_put(&seen, member->string, member);
    }
    map_free(&seen);
    return ok;
}

/* Walks the tree in the order of the text. An object's member gets its key's line. */
static bool mark_lines(struct scanner *scanner, cJSON *item) {
    if (scanner->lines_used < scanner->lines.count)
        fault_mark_line(item, scanner->lines.at[scanner->lines_used]);
    scanner->lines_used += item->string ? 2 : 1;
    if (cJSON_IsNumber(item) && !isfinite(item->valuedouble))
        return fault_at(scanner->fault, item, "a number is too large");
    for (cJSON *child = item->child; child; child = child->next)
        if (!mark_lines(scanner, child))
            return false;
    return !cJSON_IsObject(item) || check_keys_differ(item, scanner->fault);
}

static cJSON *parse(struct scanner *scanner, const struct text *text) {
    size_t valid = text_valid_length(text->data);
    if (valid < text->length) {
        fault_on_line(scanner->fault, line_at(text->data, text->data + valid),
                      "a character is in an unknown encoding; save the file as UTF-8");
        return NULL;
    }
    const char *end = text->data;
    cJSON *root = cJSON_ParseWithOpts(text->data, &end, true);
    if (!root)
        refuse_syntax(scanner, text->data, end);
    else if (mark_lines(scanner, root))
        return root;
    cJSON_Delete(root);
    return NULL;
}

/* Fills the text with the file as UTF-8, in which every line ends in a line feed alone. */
static bool decode(const char *bytes, size_t length, struct text *text, struct error *error) {
    struct decoder decoder = {0};
    bool ok = decoder_convert(&decoder, &bytes, &length, true);
    text_add_bytes(text, bytes, length);
    decoder_free(&decoder);
    if (!ok || strlen(text->data) < length)
        return error_set(
            error,
            "is not a text file; a spec is JSON, in UTF-8, or in UTF-16 with a byte order mark");
    text->length = 0;
    for (const char *at = text->data; *at; at++)
        if (at[0] != '\r' || at[1] != '\n')
            text->data[text->length++] = (char)(*at == '\r' ? '\n' : *at);
    text->data[text->length] = '\0';
    return true;
}

cJSON *document_parse(const void *bytes, size_t length, struct fault *fault) {
    struct text text = {0};
    struct scanner scanner = {.line = 1, .fault = fault};
    cJSON *root = NULL;
    if (length > SPEC_MAX_BYTES) {
        error_set(fault->error, "larger than the limit of %d MiB", SPEC_MAX_BYTES >> 20);
    } else if (decode(bytes, length, &text, fault->error)) {
        scanner.at = text.data;
        root = scan(&scanner) ? parse(&scanner, &text) : NULL;
    }
    free(scanner.lines.at);
    free(text.data);
    return root;
}
