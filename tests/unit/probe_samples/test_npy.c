#include "tests/unit/unit.h"

#include "common/util/memory.h"
#include "worker/probes/inputs/samples/samples.h"

/* A column-major, big-endian [[1, 2, 3], [4, 5, 6]]. */
static const char file[] = NPY_MAGIC "\1\0\x3A\0"
                                     "{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), }"
                                     "\0\1\0\4\0\2\0\5\0\3\0\6";
enum {
    LENGTH = sizeof file - 1
};

/* Reads every value, so that the sanitizers see a stray pointer. NAN for a file that is refused. */
static double weighted_sum(const char *bytes, size_t length) {
    char *exact = memory_copy(bytes, length, 1);
    struct samples samples = {0};
    struct array array = {0};
    struct reply reply = {0};
    double sum = NAN;
    if (samples_parse(&samples, exact, length, &reply) &&
        samples_read(&samples, 0, &array, &reply)) {
        sum = 0;
        for (size_t i = 0; i < array_bytes(&array) / element_size(array.element); i++)
            sum = sum * 10 + element_get(array.element, array.data, i);
    } else {
        assert_true(reply.error.message[0]);
    }
    free(array.owned);
    samples_close(&samples);
    free(exact);
    return sum;
}

UNIT_TEST(an_array_comes_out_row_major) {
    assert_near(weighted_sum(file, LENGTH), 123456, 0);
}

UNIT_TEST(every_truncation_is_refused) {
    for (size_t length = 0; length < LENGTH; length++)
        assert_true(isnan(weighted_sum(file, length)));
}

UNIT_TEST(any_changed_byte_is_read_or_refused_with_a_reason) {
    for (size_t at = 0; at < LENGTH; at++)
        for (int byte = 0; byte <= UINT8_MAX; byte++) {
            char changed[LENGTH];
            memcpy(changed, file, LENGTH);
            changed[at] = (char)byte;
            weighted_sum(changed, LENGTH);
        }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_array_comes_out_row_major),
        cmocka_unit_test(every_truncation_is_refused),
        cmocka_unit_test(any_changed_byte_is_read_or_refused_with_a_reason),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
