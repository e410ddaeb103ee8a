#include <fcntl.h>

#include "coordinator/store/h5_layout.h"
#include "coordinator/store/h5_read.h"
#include "coordinator/store/h5_seal.h"
#include "coordinator/store/h5_write.h"
#include "tests/unit/store/fixture.h"

static void fill_field(const struct field *field, void *value, int seed) {
    switch (field->type) {
    case FIELD_INT:
        *(int64_t *)value = (INT64_C(1) << 40) + seed;
        break;
    case FIELD_REAL:
        *(double *)value = seed / 7.0;
        break;
    case FIELD_TEXT:
    case FIELD_JSON: /* some columns have a fixed width, and some none */
        record_set_textf(value, "\xE6\xA8\xA1 %0*d", field->offset % 16 ? 200 : 1, seed);
        break;
    case FIELD_CHOICE:
    case FIELD_FLAGS:
        *(int64_t *)value = field->type == FIELD_CHOICE ? seed % 2 : seed % 64;
        break;
    case FIELD_SERIES:
        for (int i = 0; i < seed % 97; i++)
            vec_push((struct series *)value, i % 10 ? seed + i / 3.0 : NAN);
        break;
    default:
        fail_msg("%s has a type that cannot be stored", field->name);
    }
}

/* In each table, rows with every field set and one with none. */
static struct results full_results(int rows) {
    struct results results = {0};
    for (const struct h5_table *table = h5_tables; table->name; table++) {
        for (int row = 0; row < rows; row++) {
            void *record = record_new(table->type);
            for (size_t i = 0; i < table->type->field_count; i++) {
                const struct field *field = &table->type->fields[i];
                fill_field(field, field_in(field, record), row + (int)i);
            }
            results_put(&results, table->type, record);
        }
        put_named(&results, table->type, "blank");
    }
    return results;
}

static struct text build(const struct results *results) {
    struct disk_draft draft;
    struct error error = {0};
    assert_done(disk_draft_open("built.h5", &draft, &error) &&
                    h5_write(&draft, results, &(struct strings){0}, &error),
                &error);
    struct text image = read_whole(draft.path);
    disk_draft_close(&draft);
    return image;
}

/* Rewrites the file in place and does not sync it, because some tests call this many times. */
static bool read_image(const char *bytes, size_t length, struct results *results,
                       struct error *error) {
    int fd = open("r.h5", O_WRONLY | O_CREAT, 0666);
    assert_true(file_write_all(fd, bytes, length) && ftruncate(fd, (off_t)length) == 0);
    close(fd);
    return h5_read("r.h5", false, results, error);
}

static void assert_round_trip(struct results results) {
    struct text image = build(&results);
    struct results found = {0};
    struct error error = {0};
    assert_done(read_image(image.data, image.length, &found, &error), &error);
    assert_same(&found, &results);
    struct text again = build(&found);
    assert_int_equal(again.length, image.length);
    assert_memory_equal(again.data, image.data, image.length);
    results_free(&found);
    results_free(&results);
    free(again.data);
    free(image.data);
}

UNIT_TEST(every_field_comes_back) {
    assert_round_trip((struct results){0});
    assert_round_trip(full_results(3));
}

UNIT_TEST(tables_and_series_of_many_blocks_come_back) {
    struct results results = {0};
    for (int batch = 1; batch <= 30011; batch++)
        put_point(&results, "c", batch);
    assert_round_trip(results);
}

UNIT_TEST(a_truncated_file_is_refused) {
    struct results results = full_results(3);
    struct text image = build(&results);
    for (size_t cut = 0; cut < image.length - H5_SEAL_LINE_BYTES - H5_TABLES_LINE_BYTES;
         cut += 1 + cut / 4) {
        struct results found = {0};
        struct error error = {0};
        assert_false(read_image(image.data, cut, &found, &error));
        assert_contains(error.message, cut == 0 ? "is empty" : cut < 8 ? "not HDF5" : "truncated");
        results_free(&found);
    }
    results_free(&results);
    free(image.data);
}

UNIT_TEST(a_change_to_any_byte_is_noticed) {
    struct results results = full_results(3);
    struct text image = build(&results);
    for (size_t at = 0; at < image.length - H5_SEAL_LINE_BYTES; at += 7) {
        struct results found = {0};
        struct error error = {0};
        image.data[at] ^= 1;
        assert_false(read_image(image.data, image.length, &found, &error));
        assert_string_equal(error.message, "r.h5: is damaged: its checksum does not match");
        image.data[at] ^= 1;
    }
    results_free(&results);
    free(image.data);
}

UNIT_TEST(a_changed_measurement_is_noticed_without_the_checksum_line) {
    struct results results = {0};
    put_point(&results, "c", 1)->throughput = 1234.5;
    struct text image = build(&results);
    const double values[] = {1234.5, 1.375}; /* one in the table, one among the samples */
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        char *byte = memmem(image.data, image.length, &values[i], sizeof values[i]);
        assert_non_null(byte);
        *byte ^= 1;
        struct results found = {0};
        struct error error = {0};
        assert_false(read_image(image.data, image.length - H5_SEAL_LINE_BYTES, &found, &error));
        assert_contains(error.message, "is damaged: /points");
        *byte ^= 1;
        results_free(&found);
    }
    results_free(&results);
    free(image.data);
}

UNIT_TEST(the_manual_describes_every_column) {
    struct text manual = read_whole(TESTS_DIR "/../docs/results.md");
    for (const struct h5_table *table = h5_tables; table->name; table++) {
        char *heading = text_format("### /%s\n", table->name);
        assert_contains(manual.data, heading);
        const char *at = strstr(strstr(manual.data, heading), "\n| `");
        struct h5_layout layout;
        h5_layout_start(table->type, &layout);
        for (size_t i = 0; i < layout.columns.count; i++) {
            char *help = h5_column_help(&layout.columns.at[i]);
            char *row = text_format("\n| `%s` | %s |", layout.columns.at[i].name, help);
            if (!text_starts_with(at, row))
                fail_msg("in docs/results.md, the next row of /%s should be:%s", table->name, row);
            at += strlen(row);
            free(row);
            free(help);
        }
        assert_false(text_starts_with(at, "\n|"));
        h5_layout_free(&layout);
        free(heading);
    }
    free(manual.data);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(every_field_comes_back),
        SCRATCH_TEST(tables_and_series_of_many_blocks_come_back),
        SCRATCH_TEST(a_truncated_file_is_refused),
        SCRATCH_TEST(a_change_to_any_byte_is_noticed),
        SCRATCH_TEST(a_changed_measurement_is_noticed_without_the_checksum_line),
        cmocka_unit_test(the_manual_describes_every_column),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
