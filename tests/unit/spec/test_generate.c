#include "tests/unit/spec/fixture.h"

#define SERVER "'server':['true','--port={port}']"

UNIT_TEST(each_prompt_length_is_a_variant_with_one_value_for_the_probe) {
    struct spec spec =
        fixture_read("{'models':[{" SERVER ",'Generate':{'prompt_tokens':[8,'4',8]}}]}");
    assert_strings(&spec.models.at->variants, "{'generate':{'new_tokens':128,'prompt_tokens':8}} "
                                              "{'generate':{'new_tokens':128,'prompt_tokens':4}}");
    cJSON *entry = spec_probe_entry(spec.models.at, spec.models.at->variants.at[1]);
    assert_int_equal(json_integer(json_get(entry, "generate"), "prompt_tokens", 0), 4);
    cJSON_Delete(entry);
    spec_free(&spec);
}

UNIT_TEST(shared_settings_reach_only_the_models_that_they_fit) {
    struct spec spec = fixture_read(
        "{'generate':{'new_tokens':4},'tpot_budget_ms':9,'dims':{'s':2},'dtype':'bf16','models':["
        "{" SERVER "},{'python':'a:f'},{'python':'a:g','dims':{'s':3}},"
        "{'python':'a:h','generate':false},{'mlp':{'layers':[1,2]}}]}");
    for (size_t i = 0; i < spec.models.count; i++) {
        const struct spec_model *model = &spec.models.at[i];
        assert_int_equal(model->generates, i < 2);
        assert_int_equal(model->budget.tpot_ms == 9, i < 2);
        assert_int_equal(json_get(model->entry, "generate") != NULL, i < 2);
    }
    assert_strings(&spec.models.at[0].variants,
                   "{'generate':{'new_tokens':4,'prompt_tokens':128}}");
    assert_null(json_get(spec.models.at[1].entry, "dims"));
    assert_strings(&spec.models.at[1].backends, "torch-eager torch-compile torch-compile-triton");
    spec_free(&spec);
}

UNIT_TEST(mistakes_are_named) {
    const char *const cases[][2] = {
        {"{'server':['true']}", "\"--port\", \"{port}\""},
        {"{'server':['no-such-server','{port}']}", "server: no program \"no-such-server\""},
        {"{" SERVER ",'generate':false}", "a server always generates"},
        {"{" SERVER ",'dtype':'fp16'}", "\"dtype\" has no meaning for server models"},
        {"{" SERVER ",'generate':{'new_tokens':0}}", "new_tokens"},
        {"{" SERVER ",'generate':{'prompt_token':4}}", "did you mean \"prompt_tokens\""},
        {"{" SERVER ",'generate':{'new_tokens':1},'tpot_budget_ms':5}", "2 or more"},
        {"{'python':'a:f','ttft_budget_ms':5}", "\"ttft_budget_ms\" needs `generate`"},
        {"{'python':'a:f','generate':{},'mode':'train'}",
         "\"mode\" has no meaning with `generate`"},
        {"{'python':'a:f','generate':{},'backends':'jax'}", "cannot generate text"},
        {"{'mlp':{'layers':[1,2]},'generate':{}}", "has no meaning for mlp models"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *text = text_format("{'models':[%s]}", cases[i][0]);
        assert_refused(text, cases[i][1]);
        free(text);
    }
    assert_refused("{'tpot_budget_ms':5,'models':[{'python':'a:f'}]}", "no model generates text");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_prompt_length_is_a_variant_with_one_value_for_the_probe),
        cmocka_unit_test(shared_settings_reach_only_the_models_that_they_fit),
        cmocka_unit_test(mistakes_are_named),
    };
    return cmocka_run_group_tests(tests, fixture_enter, fixture_leave);
}
