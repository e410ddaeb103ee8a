#include "worker/probes/inputs/generated_strings.h"

enum {
    WORDS_IN_TEXT = 16
};

/* For a model whose words are not in its graph, such as one with a custom tokenizer. */
static const char *const plain_words[] = {
    "the",  "of",    "and",   "to",    "in",   "is",   "was",   "for",   "with",  "people", "time",
    "year", "water", "house", "world", "good", "new",  "first", "long",  "small", "make",   "know",
    "see",  "come",  "think", "work",  "city", "book", "night", "river", "green", "music"};

static char *make_string(const struct onnx_column *column, struct stream stream, size_t item) {
    const struct strings *known = &column->words;
    if (column->is_number)
        return text_format("%zu", item + 1);
    if (known->count && !column->is_text)
        return text_copy(known->at[item % known->count]);
    struct text text = {0};
    for (size_t i = 0; i < WORDS_IN_TEXT; i++) {
        size_t count = known->count ? known->count : COUNT_OF(plain_words);
        size_t word = generator_integer(stream, item * WORDS_IN_TEXT + i, count);
        text_add_item(&text, " ", "%s", known->count ? known->at[word] : plain_words[word]);
    }
    return text_take(&text);
}

void generated_strings_make(const struct onnx_value *input, struct strings *strings) {
    struct stream stream = generator_stream(input->name);
    for (size_t column = 0; column < input->columns.count; column++, stream.seed++)
        for (size_t item = 0; item < GENERATOR_ITEMS; item++)
            strings_take(strings, make_string(&input->columns.at[column], stream, item));
}

const char *generated_strings_at(const struct strings *strings, size_t item, size_t index) {
    size_t columns = strings->count / GENERATOR_ITEMS;
    return strings->at[index % columns * GENERATOR_ITEMS + (item + index) % GENERATOR_ITEMS];
}
