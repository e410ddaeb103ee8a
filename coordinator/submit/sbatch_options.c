#include "coordinator/submit/sbatch_options.h"

#include <ctype.h>
#include <stdlib.h>

bool sbatch_options_split(const char *text, struct strings *words, struct error *error) {
    struct text word = {0};
    char quote = 0;
    for (const char *at = text;; at++) {
        if (!*at || (!quote && isspace((unsigned char)*at))) {
            if (word.data)
                strings_take(words, text_take(&word));
            if (!*at)
                return !quote || error_set(error, "--on \"%s\": a quote is not closed", text);
        } else if (quote ? *at == quote : *at == '\'' || *at == '"') {
            quote = (char)(quote ? 0 : *at);
            text_add(&word, "");
        } else {
            at += *at == '\\' && !quote && at[1];
            text_add_bytes(&word, at, 1);
        }
    }
}

const char *sbatch_options_find(const struct strings *words, const char *name, char letter) {
    const char *value = NULL;
    for (size_t i = 0; i < words->count && !text_equal(words->at[i], ":"); i++) {
        const char *word = words->at[i], *next = words->at[i + 1];
        if (text_starts_with(word, "--") && text_starts_with(word + 2, name)) {
            const char *rest = word + 2 + strlen(name);
            value = *rest == '=' ? rest + 1 : *rest ? value : next;
        } else if (letter && word[0] == '-' && word[1] == letter) {
            value = word[2] ? word + 2 : next;
        }
    }
    return value;
}

int sbatch_options_count(const char *gpus) {
    const char *end = gpus + strcspn(gpus, ","), *digits = end;
    while (digits > gpus && isdigit((unsigned char)digits[-1]))
        digits--;
    bool valid = digits < end && end - digits <= 4 && (digits == gpus || digits[-1] == ':');
    return valid ? (int)strtol(digits, NULL, 10) : -1;
}

/* Sums the items of a list that have the prefix. One that gives no count asks for one GPU. */
static int sum_of(const char *list, const char *prefix) {
    int sum = 0;
    size_t length = strlen(prefix);
    for (const char *item = list; item && *item && sum < 1 << 20; item += strspn(item, ",")) {
        item += text_starts_with(item, "gres:") || text_starts_with(item, "gres/") ? 5 : 0;
        if (text_starts_with(item, prefix) && (!length || strchr(":,", item[length])))
            sum += abs(sbatch_options_count(item));
        item += strcspn(item, ",");
    }
    return sum;
}

struct gpu_request sbatch_options_gpus(const struct strings *words) {
    const char *total = sbatch_options_find(words, "gpus", 'G');
    int per_node = sum_of(sbatch_options_find(words, "gpus-per-node", 0), "");
    per_node = per_node ? per_node : sum_of(sbatch_options_find(words, "gres", 0), "gpu");
    const char *tasks = sbatch_options_find(words, "ntasks", 'n');
    if (!per_node && !total && tasks && sbatch_options_find(words, "gpus-per-task", 0))
        total = tasks;
    return per_node ? (struct gpu_request){per_node, true, NULL}
                    : (struct gpu_request){sum_of(total, ""), false, total};
}
