#include "coordinator/aggregate/csv_output.h"

#include <errno.h>
#include <sys/xattr.h>

#include "common/util/file.h"
#include "common/util/hash.h"
#include "common/util/log.h"
#include "coordinator/aggregate/write/listing.h"
#include "coordinator/aggregate/write/summary.h"

static const char MARK[] = "user.batchsweep.clean_csv";

/* Frees the table. The caller frees the bytes, even after a failure. */
static bool print_csv(struct table *table, struct text *bytes) {
    FILE *out = open_memstream(&bytes->data, &bytes->length);
    if (out)
        table_print(table, FORMAT_CSV, NULL, out);
    table_free(table);
    bool ok = out && !ferror(out);
    return out && fclose(out) == 0 && ok;
}

/* Frees the table. */
static bool write_csv(struct table *table, const char *path, bool marked, struct error *error) {
    struct text bytes = {0};
    bool ok = (print_csv(table, &bytes) ||
               error_set_write(error, "%s: cannot be written: %s", path, strerror(ENOMEM))) &&
              file_replace(path, bytes.data, bytes.length, error);
    if (ok && marked) {
        struct hash hash = hash_bytes(bytes.data, bytes.length);
        setxattr(path, MARK, hash.hex, strlen(hash.hex), 0); /* not every file system can */
    }
    if (ok)
        log_info("wrote %s", path);
    free(bytes.data);
    return ok;
}

bool csv_output_write_clean(const struct dataset *dataset, const char *path, struct error *error) {
    struct table table = {0};
    bool ok = listing_clean(dataset, &table, error) && write_csv(&table, path, true, error);
    table_free(&table);
    return ok;
}

bool csv_output_write_simple(const struct dataset *dataset, const char *path, struct error *error) {
    struct table table = summary_long(dataset);
    return write_csv(&table, path, false, error);
}

bool csv_output_is_simple(const char *head) {
    const char *last_columns = strstr(head, ",metric,value\n");
    return text_starts_with(head, "latest_date,") && last_columns &&
           last_columns < strchr(head, '\n');
}

static bool has_hash(const char *path, struct hash expected) {
    struct text bytes = {0};
    bool same = file_read(path, SIZE_MAX, &bytes, &(struct error){0}) &&
                text_equal(hash_bytes(bytes.data, bytes.length).hex, expected.hex);
    free(bytes.data);
    return same;
}

bool csv_output_is_marked_clean(const char *path) {
    struct hash mark = {0};
    return getxattr(path, MARK, mark.hex, sizeof mark.hex - 1) > 0 && has_hash(path, mark);
}

bool csv_output_looks_clean(const char *path, const struct aggregate_options *options) {
    struct aggregate_options unfiltered = *options;
    unfiltered.filter = (struct filter){0};
    unfiltered.loaded_set = COLUMNS_ALL;
    unfiltered.decimal_mark = unfiltered.date_order = 0; /* these describe the inputs */
    struct strings paths = {0};
    struct dataset dataset = {0};
    struct table table = {0};
    struct text bytes = {0};
    struct error ignored = {0};
    strings_add(&paths, path);
    bool clean = dataset_load(&dataset, &unfiltered, &paths, &(struct strings){0}, &ignored) &&
                 listing_clean(&dataset, &table, &ignored) && print_csv(&table, &bytes) &&
                 has_hash(path, hash_bytes(bytes.data, bytes.length));
    free(bytes.data);
    table_free(&table);
    dataset_free(&dataset);
    strings_free(&paths);
    return clean;
}
