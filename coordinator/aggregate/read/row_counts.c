#include "coordinator/aggregate/read/row_counts.h"

#include "common/util/text.h"

const struct drop_label drop_labels[DROP_REASONS] = {
    [DROP_HEADER] = {"repeated_header", "repeating the header"},
    [DROP_NOTE] = {"note", "holding only a note"},
    [DROP_BLANK_MODEL] = {"blank_model", "with a blank model or suite"},
    [DROP_STEP] = {"export_step", "from an export step without an error"},
    [DROP_FILTER] = {"filtered", "by the filters"},
    [DROP_DUPLICATE] = {"duplicate", "for a later row with the same model, keys and date"},
    [DROP_OLDER] = {"older", "for a more recent one"},
};

char *row_counts_describe(const struct row_counts *row_counts) {
    size_t kept = row_counts->read;
    for (size_t i = 0; i < DROP_REASONS; i++)
        kept -= row_counts->dropped[i];
    struct text text = {0};
    text_addf(&text, "%zu row%s read, %zu kept", row_counts->read, row_counts->read == 1 ? "" : "s",
              kept);
    const char *before = "; dropped: ";
    for (size_t i = 0; i < DROP_REASONS; i++) {
        if (row_counts->dropped[i]) {
            text_addf(&text, "%s%zu %s", before, row_counts->dropped[i], drop_labels[i].phrase);
            before = "; ";
        }
    }
    return text_take(&text);
}
