#include "tests/unit/quoted.h"

UNIT_TEST(getters_fall_back_on_another_type_case_or_container) {
    cJSON *json = quoted_json("{'text':'a','number':1.5,'flag':false,'list':[1]}");
    assert_string_equal(json_text(json, "text", "-"), "a");
    assert_string_equal(json_text(json, "Text", "-"), "-");
    assert_string_equal(json_text(json, "number", "-"), "-");
    assert_near(json_number(json, "number", 0), 1.5, 0);
    assert_near(json_number(json, "text", 7), 7, 0);
    assert_false(json_flag(json, "flag", true));
    assert_true(json_flag(json, "number", true));
    assert_null(json_get(json_get(json, "list"), "a"));
    assert_null(json_get(NULL, "a"));
    cJSON_Delete(json);
}

UNIT_TEST(an_integer_is_whole_and_exact) {
    cJSON *json = quoted_json("{'a':-9007199254740992,'b':1e3,'c':1.5,'d':1e16,'e':1e999}");
    assert_int_equal(json_integer(json, "a", 7), -(INT64_C(1) << 53));
    assert_int_equal(json_integer(json, "b", 7), 1000);
    assert_int_equal(json_integer(json, "c", 7), 7);
    assert_int_equal(json_integer(json, "d", 7), 7);
    assert_int_equal(json_integer(json, "e", 7), 7);
    cJSON_Delete(json);
}

UNIT_TEST(setting_a_key_replaces_it_and_lists_keep_only_strings) {
    cJSON *json = quoted_json("{'a':['x',1,'y'],'A':1}");
    struct strings strings = {0};
    json_read_strings(json_get(json, "a"), &strings);
    json_set(json, "a", json_from_strings(&strings));
    assert_json(json, "{'A':1,'a':['x','y']}");
    strings_free(&strings);
    cJSON_Delete(json);
}

UNIT_TEST(sorting_reaches_every_object_and_leaves_the_original) {
    cJSON *json = quoted_json("{'b':[2,{'z':1,'y':{}}],'a':null}");
    assert_json(json, "{'a':null,'b':[2,{'y':{},'z':1}]}");
    assert_string_equal(json->child->string, "b");
    assert_json(NULL, "null");
    cJSON_Delete(json);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(getters_fall_back_on_another_type_case_or_container),
        cmocka_unit_test(an_integer_is_whole_and_exact),
        cmocka_unit_test(setting_a_key_replaces_it_and_lists_keep_only_strings),
        cmocka_unit_test(sorting_reaches_every_object_and_leaves_the_original),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
