/* The spec's keys agree with the tables of variant axes, dtypes and model kinds. */
#include "common/records/dtype.h"
#include "common/spec/keys.h"
#include "tests/unit/spec/fixture.h"

UNIT_TEST(every_model_kind_has_a_key_and_a_way_to_run) {
    for (enum model_kind kind = 0; kind < MODEL_KIND_COUNT; kind++) {
        assert_non_null(model_kinds[kind].name);
        assert_string_equal(keys_of_model.keys[kind].name, model_kinds[kind].name);
        struct strings backends = backend_names(1U << kind);
        assert_int_equal(backends.count == 0, model_kinds[kind].own_probe);
        strings_free(&backends);
    }
}

/* The expansion into variants relies on these two shapes. It adds the mode by itself. */
UNIT_TEST(every_axis_is_a_list_or_a_map_of_lists) {
    for (enum variant_axis axis = 0; axis < VARIANT_AXIS_COUNT; axis++) {
        const struct key *key = shape_find_key(&keys_of_spec, variant_axes[axis].key);
        assert_non_null(key);
        if (axis == VARIANT_MODE)
            continue;
        const struct shape *list = key->shape->kind == SHAPE_MAP ? key->shape->element : key->shape;
        if (axis == VARIANT_GENERATE) /* a record of lists, by the time of the expansion */
            list = list->choices[0]->keys->shape;
        assert_true(list->kind == SHAPE_LIST && list->min == 1);
        if (axis != VARIANT_OPTIONS)
            assert_in_range(list->element->kind, SHAPE_INTEGER, SHAPE_WORD);
    }
}

UNIT_TEST(every_accepted_dtype_has_a_row_and_a_rank_of_its_own) {
    const char *const *names = shape_find_key(&keys_of_spec, "dtype")->shape->element->words;
    for (size_t i = 0; names[i]; i++) {
        const struct dtype *dtype = dtype_of_curve(names[i], "");
        assert_string_equal(dtype->name, names[i]);
        for (size_t j = 0; j < i; j++) {
            const struct dtype *other = dtype_of_curve(names[j], "");
            assert_int_not_equal(dtype->rank, other->rank);
            assert_true((dtype->rank - other->rank) * (dtype->tolerance - other->tolerance) >= 0);
        }
    }
}

UNIT_TEST(competing_axes_change_fastest) {
    struct spec spec = fixture_read("{'models':[{'command':['true'],'parallel':['tensor','data'],"
                                    "'dtype':'fp8','dims':{'b':[2,1,2],'a':7}}]}");
    const struct spec_model *model = spec.models.at;
    assert_strings(&model->variants, "{'dims':{'a':7,'b':2},'dtype':'fp8','parallel':'tensor'} "
                                     "{'dims':{'a':7,'b':2},'dtype':'fp8','parallel':'data'} "
                                     "{'dims':{'a':7,'b':1},'dtype':'fp8','parallel':'tensor'} "
                                     "{'dims':{'a':7,'b':1},'dtype':'fp8','parallel':'data'}");
    spec_free(&spec);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_model_kind_has_a_key_and_a_way_to_run),
        cmocka_unit_test(every_axis_is_a_list_or_a_map_of_lists),
        cmocka_unit_test(every_accepted_dtype_has_a_row_and_a_rank_of_its_own),
        cmocka_unit_test(competing_axes_change_fastest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
