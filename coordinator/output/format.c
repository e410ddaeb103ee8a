#include "coordinator/output/format.h"

#include <csv.h>
#include <locale.h>
#include <math.h>
#include <strings.h>
#include <wchar.h>

#include "common/util/memory.h"

static char *plain_number(double number) {
    double size = fabs(number);
    if (size >= 1e15 || (size > 0 && size < 1e-4))
        return text_format("%.3g", number);
    if (size >= 999.95 || number == floor(number))
        return text_format("%.0f", number);
    if (size >= 0.9995)
        return text_format("%.*f", size >= 99.995 ? 1 : size >= 9.9995 ? 2 : 3, number);
    return text_format("%#.3g", number);
}

static char *bytes_number(double bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
    size_t unit = 0;
    for (; fabs(bytes) >= 1023.5 && unit + 1 < COUNT_OF(units); unit++)
        bytes /= 1024;
    return text_format("%.*f %s", unit && fabs(bytes) < 99.95, bytes, units[unit]);
}

char *format_number(double number, enum number_style style) {
    if (isnan(number))
        return text_copy("-");
    switch (style) {
    case STYLE_RATIO:
        /* Two decimals would show a large gap as 0.00x. */
        return text_format("%.*fx", number > 0 && number < 0.1 ? 1 - (int)floor(log10(number)) : 2,
                           number);
    case STYLE_PERCENT:
        return text_format("%.1f%%", 100 * number);
    case STYLE_BYTES:
        return bytes_number(number);
    default:
        return plain_number(number);
    }
}

/* In a locale that is not UTF-8, each character counts as one column. */
static size_t width_in_locale(const char *text) {
    size_t width = 0;
    for (const char *at = text; *at; at++) {
        if ((*at & 0xC0) == 0x80)
            continue;
        mbstate_t state = {0};
        wchar_t wide;
        bool decoded = (*at & 0x80) && mbrtowc(&wide, at, strnlen(at, 4), &state) <= 4;
        width += decoded && wcwidth(wide) >= 0 ? (size_t)wcwidth(wide) : 1;
    }
    return width;
}

size_t format_width(const char *text) {
    size_t ascii = 0;
    while (text[ascii] && !(text[ascii] & 0x80))
        ascii++;
    if (!text[ascii])
        return ascii;
    /* The text is UTF-8 whatever the user's locale is. */
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0), before = uselocale(utf8);
    size_t width = width_in_locale(text);
    uselocale(before);
    if (utf8)
        freelocale(utf8);
    return width;
}

void format_print_line(FILE *out, const char *format, ...) {
    struct text line = {0};
    TEXT_ADD_ARGUMENTS(&line, format);
    char *safe = text_printable(line.data);
    fprintf(out, "%s\n", safe);
    free(safe);
    free(line.data);
}

/* Whether a spreadsheet would compute the text. A lone sign or a signed number is harmless. */
static bool looks_like_formula(const char *text) {
    text += strspn(text, " ");
    if (*text == '+' || *text == '-')
        return text[1 + strspn(text + 1, "0123456789.")] != '\0';
    return *text == '=' || *text == '@';
}

void format_print_csv_text(const char *text, FILE *out) {
    char *safe = text_printable(text);
    if (looks_like_formula(safe)) {
        char *marked = text_format("'%s", safe);
        free(safe);
        safe = marked;
    }
    /* Some spreadsheets split at semicolons, and would find a formula after one. */
    if (strpbrk(safe, ",;\""))
        csv_fwrite(out, safe, strlen(safe));
    else
        fputs(safe, out);
    free(safe);
}

void format_print_csv_number(double number, FILE *out) {
    char digits[32];
    snprintf(digits, sizeof digits, "%.15g", number);
    if (strtod(digits, NULL) != number)
        snprintf(digits, sizeof digits, "%.17g", number);
    fputs(digits, out);
}

char *format_json(const cJSON *value) {
    /* cJSON escapes the bytes below 0x20, and passes on every other, valid or not. */
    char *raw = json_print(value), *safe = text_printable(raw);
    free(raw);
    return safe;
}

void format_print_json(const cJSON *value, FILE *out) {
    char *json = format_json(value);
    fprintf(out, "%s\n", json);
    free(json);
}

void format_print_json_item(cJSON *item, size_t index, FILE *out) {
    char *json = format_json(item);
    fputs(index ? ",\n" : "\n", out);
    fputs(json, out);
    free(json);
    cJSON_Delete(item);
}

bool format_parse(const char *name, enum format *format, struct error *error) {
    static const char *const names[] = {
        [FORMAT_TABLE] = "table", [FORMAT_CSV] = "csv", [FORMAT_JSON] = "json"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (!name || strcasecmp(name, names[i]) == 0) {
            *format = (enum format)i;
            return true;
        }
    }
    return error_set(error, "--format: \"%s\" is not a format; use table, csv or json", name);
}
