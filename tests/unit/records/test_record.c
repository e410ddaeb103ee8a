#include "common/records/records.h"
#include "tests/unit/quoted.h"

static struct point *read_point(const char *text, struct error *error) {
    cJSON *json = quoted_json(text);
    struct point *point = record_from_json(&point_type, json, error);
    cJSON_Delete(json);
    return point;
}

static void assert_refused(const char *text, const char *message) {
    struct error error = {0};
    assert_null(read_point(text, &error));
    assert_contains(error.message, message);
}

/* Frees the point. */
static void assert_written(struct point *point, const char *expected) {
    cJSON *json = record_to_json(&point_type, point);
    assert_json(json, expected);
    cJSON_Delete(json);
    record_free(&point_type, point);
}

UNIT_TEST(what_is_not_known_is_left_out) {
    struct point *point = record_new(&point_type);
    assert_true(isnan(point->mean_ms));
    assert_string_equal(point->message, "");
    point->throughput = INFINITY;
    assert_written(point, "{'role':'search','status':'ok'}");
}

UNIT_TEST(each_type_is_read_in_any_order_and_unknown_keys_are_ignored) {
    struct point *point = read_point("{'samples':[1.5,null],'later':{},'flags':'fatal,fresh',"
                                     "'mean_ms':0,'status':'oom','batch':8,'id':'p'}",
                                     &(struct error){0});
    assert_int_equal(point->status, POINT_OOM);
    assert_int_equal(point->flags, FLAG_FRESH | FLAG_FATAL);
    assert_true(isnan(point->samples.at[1]));
    assert_written(point, "{'batch':8,'flags':'fresh,fatal','id':'p','mean_ms':0,'role':'search',"
                          "'samples':[1.5,null],'status':'oom'}");
}

UNIT_TEST(a_wrong_value_names_its_field) {
    assert_refused("[]", "a point must be an object");
    assert_refused("{'batch':1.5}", "\"batch\" has the wrong type");
    assert_refused("{'mean_ms':'1'}", "\"mean_ms\" has the wrong type");
    assert_refused("{'id':1}", "\"id\" has the wrong type");
    assert_refused("{'samples':[1,'2']}", "\"samples\" has the wrong type");
    assert_refused("{'samples':{'a':1}}", "\"samples\" has the wrong type");
    assert_refused("{'status':'ok,oom'}", "unknown status \"ok,oom\"");
    assert_refused("{'flags':'fresh,stale'}", "unknown flags");
}

UNIT_TEST(a_copy_shares_nothing) {
    struct point *point = read_point("{'id':'p','samples':[2]}", &(struct error){0});
    struct point *copy = record_copy(&point_type, point);
    point->samples.at[0] = 3;
    record_free(&point_type, point);
    record_set_textf(&copy->id, "%s/%d", copy->id, 1);
    assert_written(copy, "{'id':'p/1','role':'search','samples':[2],'status':'ok'}");
}

UNIT_TEST(a_move_replaces_the_fields_and_no_other_member) {
    struct curve *to = record_new(&curve_type), *from = record_new(&curve_type);
    record_set_text(&to->message, "old");
    record_set_json(&from->variant, quoted_json("{'b':1,'a':2}"));
    to->points.capacity = 5;
    record_move(&curve_type, to, from);
    assert_string_equal(to->message, "");
    assert_string_equal(to->variant, "{\"a\":2,\"b\":1}");
    assert_int_equal(to->points.capacity, 5);
    record_free(&curve_type, to);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_not_known_is_left_out),
        cmocka_unit_test(each_type_is_read_in_any_order_and_unknown_keys_are_ignored),
        cmocka_unit_test(a_wrong_value_names_its_field),
        cmocka_unit_test(a_copy_shares_nothing),
        cmocka_unit_test(a_move_replaces_the_fields_and_no_other_member),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
