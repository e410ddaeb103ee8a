#include "coordinator/aggregate/tally.h"

#include "common/util/text.h"

const struct drop_words drop_words[DROP_REASONS] = {
    [DROP_HEADER] = {"repeated_header", "repeating the header"},
    [DROP_NOTE] = {"note", "holding only a note"},
    [DROP_BLANK_MODEL] = {"blank_model", "with a blank model or suite"},
    [DROP_STEP] = {"export_step", "from an export step without an error"},
    [DROP_FILTER] = {"filtered", "by the filters"},
    [DROP_DUPLICATE] = {"duplicate", "for a later row with the same model, keys and date"},
    [DROP_OLDER] = {"older", "for a more recent one"},
};

char *tally_describe(const struct tally *tally) {
    size_t kept = tally->read;
    for (size_t i = 0; i < DROP_REASONS; i++)
        kept -= tally->dropped[i];
    struct text text = {0};
    text_addf(&text, "%zu row%s read, %zu kept", tally->read, tally->read == 1 ? "" : "s", kept);
    const char *before = "; dropped: ";
    for (size_t i = 0; i < DROP_REASONS; i++) {
        if (tally->dropped[i]) {
            text_addf(&text, "%s%zu %s", before, tally->dropped[i], drop_words[i].phrase);
            before = "; ";
        }
    }
    return text_take(&text);
}
