#include <stdio.h>

#include "common/util/map.h"
#include "common/util/memory.h"
#include "tests/unit/unit.h"

UNIT_TEST(a_later_value_replaces_the_earlier) {
    struct map map = {0};
    int values[2];
    assert_null(map_get(&map, ""));
    map_put(&map, "", &values[0]);
    map_put(&map, "", &values[1]);
    assert_ptr_equal(map_get(&map, ""), &values[1]);
    assert_int_equal(map.count, 1);
    map_free(&map);
}

UNIT_TEST(keys_are_copied_and_outlast_growth) {
    struct map map = {0};
    char values[5000], key[32];
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        snprintf(key, sizeof key, "%zu", i);
        map_put(&map, key, &values[i]);
        assert_null(map_get(&map, "absent"));
    }
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        snprintf(key, sizeof key, "%zu", i);
        assert_ptr_equal(map_get(&map, key), &values[i]);
    }
    map_free(&map);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_later_value_replaces_the_earlier),
        cmocka_unit_test(keys_are_copied_and_outlast_growth),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
