#include "coordinator/output/format.h"

#include <locale.h>
#include <math.h>
#include <strings.h>
#include <wchar.h>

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
        return text_format("%.2fx", number);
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
    /* Our text is UTF-8 whatever the user's locale is. */
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0), before = uselocale(utf8);
    size_t width = width_in_locale(text);
    uselocale(before);
    if (utf8)
        freelocale(utf8);
    return width;
}

/* Line 0 is the header. */
static char *shown_cell(const struct table *table, size_t line, size_t column) {
    const struct column *head = &table->columns.at[column];
    if (line == 0)
        return text_printable(head->name);
    const struct cell *cell = table_cell(table, line - 1, column);
    return cell->text ? text_printable(cell->text) : format_number(cell->number, head->style);
}

struct layout {
    size_t width;
    bool right;
};

static struct layout lay_out(const struct table *table, size_t column) {
    struct layout layout = {0};
    bool any_text = false;
    for (size_t line = 0; line <= table_rows(table); line++) {
        char *shown = shown_cell(table, line, column);
        size_t width = format_width(shown);
        layout.width = width > layout.width ? width : layout.width;
        free(shown);
        if (line > 0) {
            const struct cell *cell = table_cell(table, line - 1, column);
            any_text |= cell->text != NULL;
            layout.right |= !cell->text && !isnan(cell->number);
        }
    }
    layout.right |= !any_text;
    return layout;
}

static void print_aligned(const struct table *table, const char *key, FILE *out) {
    (void)key;
    struct layout *layouts = memory_new(table->columns.count, sizeof *layouts);
    for (size_t column = 0; column < table->columns.count; column++)
        layouts[column] = lay_out(table, column);
    for (size_t line = 0; line <= table_rows(table); line++) {
        size_t owed = 0; /* spaces wait for something to follow them, so that no line ends in one */
        for (size_t column = 0; column < table->columns.count; column++) {
            char *shown = shown_cell(table, line, column);
            size_t padding = layouts[column].width - format_width(shown);
            owed += layouts[column].right ? padding : 0;
            if (*shown) {
                fprintf(out, "%*s%s", (int)owed, "", shown);
                owed = 0;
            }
            owed += 2 + (layouts[column].right ? 0 : padding);
            free(shown);
        }
        fputc('\n', out);
    }
    free(layouts);
}

/* Whether a spreadsheet would compute the text. A lone sign or a signed number is harmless. */
static bool looks_like_formula(const char *text) {
    text += strspn(text, " ");
    if (*text == '+' || *text == '-')
        return text[1 + strspn(text + 1, "0123456789.")] != '\0';
    return *text == '=' || *text == '@';
}

static void print_csv_text(const char *text, FILE *out) {
    char *safe = text_printable(text);
    /* Some spreadsheets split at semicolons, and would find a formula after one. */
    bool quoted = strpbrk(safe, ",;\"") != NULL;
    if (quoted)
        fputc('"', out);
    if (looks_like_formula(safe))
        fputc('\'', out);
    for (const char *at = safe; *at; at++) {
        if (*at == '"')
            fputc('"', out);
        fputc(*at, out);
    }
    if (quoted)
        fputc('"', out);
    free(safe);
}

static void print_csv_number(double number, FILE *out) {
    char digits[32];
    snprintf(digits, sizeof digits, "%.15g", number);
    if (strtod(digits, NULL) != number)
        snprintf(digits, sizeof digits, "%.17g", number);
    fputs(digits, out);
}

static void print_csv(const struct table *table, const char *key, FILE *out) {
    (void)key;
    size_t columns = table->columns.count;
    for (size_t i = 0; i < columns; i++) {
        print_csv_text(table->columns.at[i].name, out);
        fputc(i + 1 < columns ? ',' : '\n', out);
    }
    for (size_t row = 0; row < table_rows(table); row++) {
        for (size_t i = 0; i < columns; i++) {
            const struct cell *cell = table_cell(table, row, i);
            if (cell->text)
                print_csv_text(cell->text, out);
            else if (!isnan(cell->number))
                print_csv_number(cell->number, out);
            fputc(i + 1 < columns ? ',' : '\n', out);
        }
    }
}

cJSON *format_row_json(const struct table *table, size_t row) {
    cJSON *object = cJSON_CreateObject();
    for (size_t i = 0; i < table->columns.count; i++) {
        const struct cell *cell = table_cell(table, row, i);
        cJSON *value = cell->text               ? cJSON_CreateString(cell->text)
                       : isfinite(cell->number) ? cJSON_CreateNumber(cell->number)
                                                : cJSON_CreateNull();
        cJSON_AddItemToObject(object, table->columns.at[i].name, value);
    }
    return object;
}

void format_print_json(const cJSON *value, FILE *out) {
    /* cJSON escapes ASCII's control characters, and passes on every other byte. */
    char *raw = json_print(value), *safe = text_printable(raw);
    fputs(safe, out);
    free(safe);
    free(raw);
}

static void print_json(const struct table *table, const char *key, FILE *out) {
    fprintf(out, "{\"%s\": [", key);
    for (size_t row = 0; row < table_rows(table); row++) {
        cJSON *object = format_row_json(table, row);
        fputs(row ? ",\n" : "\n", out);
        format_print_json(object, out);
        cJSON_Delete(object);
    }
    fputs("\n]}\n", out);
}

static const struct {
    const char *name;
    void (*print)(const struct table *table, const char *key, FILE *out);
} formats[] = {
    [FORMAT_TABLE] = {"table", print_aligned},
    [FORMAT_CSV] = {"csv", print_csv},
    [FORMAT_JSON] = {"json", print_json},
};

bool format_parse(const char *name, enum format *format, struct error *error) {
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (!name || strcasecmp(name, formats[i].name) == 0) {
            *format = (enum format)i;
            return true;
        }
    }
    return error_set(error, "--format: \"%s\" is not a format; use table, csv or json", name);
}

void format_print(const struct table *table, enum format format, const char *key, FILE *out) {
    formats[format].print(table, key, out);
}
