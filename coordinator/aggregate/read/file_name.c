#include "coordinator/aggregate/read/file_name.h"

#include <regex.h>

#include "common/util/text.h"
#include "coordinator/aggregate/read/columns.h"

#define SEPARATORS "-_./ "
#define DATE "20[0-9]{2}[-_.]?[01][0-9][-_.]?[0-3][0-9]([-_T ][0-2][0-9]([-_:]?[0-5][0-9]){1,2})?"

static const char *const generic_names[] = {
    "",        "perf",    "perf_analyzer", "perf_results", "performance", "accuracy", "speedups",
    "result",  "results", "out",           "output",       "report",      "metrics",  "benchmark",
    "latency", NULL};
/* A row's `dev` says as much. */
static const char *const plain_devices[] = {"cuda", "cpu", "xpu", "mps", "xla", NULL};

static void trim(char *text) {
    size_t start = strspn(text, SEPARATORS), end = strlen(text);
    while (end > start && strchr(SEPARATORS, text[end - 1]))
        end--;
    memmove(text, text + start, end - start);
    text[end - start] = '\0';
}

/* Finds the first match of `words` that stands between separators. */
static bool find(const char *text, const char *words, regmatch_t *found) {
    char *pattern = text_format("(^|[" SEPARATORS "])(%s)([" SEPARATORS "]|$)", words);
    regex_t regex;
    regmatch_t matches[3] = {0};
    bool compiled = regcomp(&regex, pattern, REG_EXTENDED) == 0;
    bool matched = compiled && regexec(&regex, text, COUNT_OF(matches), matches, 0) == 0;
    if (compiled)
        regfree(&regex);
    free(pattern);
    *found = matches[2];
    return matched;
}

/* Cuts such a match out of the text, and returns it. */
static char *take(char *text, const char *words) {
    regmatch_t found;
    if (!find(text, words, &found))
        return text_copy("");
    char *word = text_format("%.*s", (int)(found.rm_eo - found.rm_so), text + found.rm_so);
    const char *rest = text + found.rm_eo + (text[found.rm_eo] != '\0');
    memmove(text + found.rm_so, rest, strlen(rest) + 1);
    trim(text);
    return word;
}

static void take_pytorch_parts(char *text, struct file_name *name) {
    static const char modes[] = "inference|training";
    free(take(text, "performance|accuracy|speedup|perf"));
    name->suite = take(text, "torchbench|huggingface|timm_models|timm");
    name->dtype = take(text, "amp_[bf][fp]16|amp|b?float16|float32|bf16|fp16|fp32");
    regmatch_t mode;
    bool has_machine = find(text, modes, &mode) && mode.rm_so > 0 && text[mode.rm_eo];
    const char *machine = has_machine ? text + mode.rm_eo + 1 : "";
    name->machine = text_copy(columns_among(plain_devices, machine) ? "" : machine);
    if (has_machine)
        text[mode.rm_eo] = '\0';
    name->mode = take(text, modes);
}

struct file_name file_name_parse(const char *path, bool from_pytorch) {
    const char *base = basename(path), *dot = strrchr(base, '.');
    size_t stem_length = dot && dot > base ? (size_t)(dot - base) : strlen(base);
    struct file_name name = {
        .folder = text_format("%.*s", (int)(base > path ? base - path - 1 : 0), path)};
    char *stem = text_format("%.*s", (int)stem_length, base), *folder = text_copy(name.folder);
    char *stem_date = take(stem, DATE), *folder_date = take(folder, DATE);
    name.date = text_copy(*stem_date ? stem_date : folder_date);
    if (from_pytorch)
        take_pytorch_parts(stem, &name);
    name.subject = text_copy(*folder && columns_among(generic_names, stem) ? folder : stem);
    free(folder_date);
    free(stem_date);
    free(folder);
    free(stem);
    return name;
}

void file_name_free(struct file_name *name) {
    char *parts[] = {name->folder, name->date, name->subject, name->suite,
                     name->dtype,  name->mode, name->machine};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        free(parts[i]);
}
