/* One line of a journal (journal.h): its checksum, its outline, and the series in it. */
#ifndef BATCHSWEEP_STORE_JOURNAL_LINE_H
#define BATCHSWEEP_STORE_JOURNAL_LINE_H

#include "coordinator/store/results.h"

#define JOURNAL_HEADER "batchsweep journal "
#define JOURNAL_OUTLINE_OPENING " [{\"outline\":" /* follows the checksum */

enum {
    CHECKSUM_LENGTH = 16,
    LONG_LINE_BYTES = 1 << 13, /* a shorter line is quicker to read than to skip */
    MAX_ENTRY_BYTES = 256 << 20
};

/* Here a line is given without its line break. */
bool journal_line_is_sound(const char *line, size_t length);

/* Adds the line's entry, with the place of each series instead of its numbers. */
void journal_line_add_entry(struct text *text, const char *line, size_t length);

/* Takes the places from a point of such an entry. False if one lies outside the line. */
bool journal_line_place_series(const cJSON *json, struct series_copy line, struct point *point);

/* A source of the series in that journal. The results own it, and it owns the descriptor. */
struct series_source *journal_line_source(int fd, const char *path, struct results *results);

/* Adds a stored series as the JSON list that it is. False if it is damaged or cannot be read. */
bool journal_line_add_series(struct text *text, const struct series_copy *copy);

#endif
