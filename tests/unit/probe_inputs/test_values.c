#include "tests/unit/unit.h"

#include "worker/probes/inputs/generator.h"
#include "worker/probes/kit/output.h"

static uint16_t bits_of(enum element element, double value) {
    uint16_t bits;
    element_set(element, &bits, 0, value);
    return bits;
}

UNIT_TEST(every_half_survives_a_round_trip) {
    for (unsigned i = 0; i <= UINT16_MAX; i++)
        for (enum element element = ELEMENT_FP16; element <= ELEMENT_BF16; element++) {
            uint16_t bits = (uint16_t)i;
            double value = element_get(element, &bits, 0);
            assert_true(isnan(value) || bits_of(element, value) == bits);
        }
}

UNIT_TEST(halves_round_to_nearest_even) {
    assert_int_equal(bits_of(ELEMENT_FP16, -2), 0xC000);
    assert_int_equal(bits_of(ELEMENT_FP16, 1 + 0x1p-11), 0x3C00);
    assert_int_equal(bits_of(ELEMENT_FP16, 1 + 0x3p-11), 0x3C02);
    assert_int_equal(bits_of(ELEMENT_FP16, 0x1p-24), 1);
    assert_int_equal(bits_of(ELEMENT_FP16, 65519), 0x7BFF);
    assert_int_equal(bits_of(ELEMENT_FP16, 65520), 0x7C00);
    assert_int_equal(bits_of(ELEMENT_BF16, 1.5), 0x3FC0);
    assert_int_equal(bits_of(ELEMENT_BF16, -1e300), 0xFF80);
    uint16_t nan = bits_of(ELEMENT_BF16, NAN);
    assert_true(isnan(element_get(ELEMENT_BF16, &nan, 0)));
}

/* The published values of FNV-1a and of SplitMix64. */
UNIT_TEST(the_generator_is_made_of_the_standard_parts) {
    assert_int_equal(generator_stream("a").seed, UINT64_C(0xAF63DC4C8601EC8C));
    assert_int_equal(generator_bits((struct stream){0, 1}, 0), UINT64_C(0xE220A8397B1DCDAF));
}

UNIT_TEST(a_batch_is_the_same_in_chunks_of_any_size) {
    enum {
        BATCH = 140,
        ITEM = 300,
        TOTAL = BATCH * ITEM
    };
    static uint16_t values[TOTAL];
    struct stream stream = generator_stream("x");
    const size_t chunks[] = {TOTAL, 30001, 7};
    for (size_t c = 0; c < 3; c++) {
        memset(values, 0xFF, sizeof values);
        for (size_t first = 0; first < TOTAL; first += chunks[c])
            generator_fill_batch(stream, ELEMENT_FP16, BATCH, ITEM, first,
                                 TOTAL - first < chunks[c] ? TOTAL - first : chunks[c],
                                 values + first);
        for (size_t i = 0; i < TOTAL; i++) {
            size_t position = i / ITEM;
            size_t item = position == 0 ? 0 : position == BATCH - 1 ? 1 : (position + 1) % 64;
            assert_near(element_get(ELEMENT_FP16, values, i),
                        generator_real(stream, item * ITEM + i % ITEM), 0);
        }
    }
}

UNIT_TEST(indices_pass_32_bits) {
    size_t item = (size_t)1 << 33;
    float value;
    generator_fill_batch(generator_stream("x"), ELEMENT_FP32, 4, item, 3 * item + 5, 1, &value);
    assert_near(value, generator_real(generator_stream("x"), item + 5), 0);
}

UNIT_TEST(subsampling_has_an_odd_stride) {
    const size_t cases[][3] = {
        {0, 1, 0}, {256, 1, 256}, {257, 3, 86}, {768, 3, 256}, {1024, 5, 205}};
    for (size_t c = 0; c < 5; c++) {
        struct output output;
        output_start(&output, cases[c][0]);
        assert_int_equal(output.stride, cases[c][1]);
        assert_int_equal(output.count, cases[c][2]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_half_survives_a_round_trip),
        cmocka_unit_test(halves_round_to_nearest_even),
        cmocka_unit_test(the_generator_is_made_of_the_standard_parts),
        cmocka_unit_test(a_batch_is_the_same_in_chunks_of_any_size),
        cmocka_unit_test(indices_pass_32_bits),
        cmocka_unit_test(subsampling_has_an_odd_stride),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
