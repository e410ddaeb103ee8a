#include "tests/unit/spec/fixture.h"

#define BMM "'bmm':{'m':1,'k':2,'n':3}"
#define ONE(keys) "{'models':[{" keys "}]}"

static void assert_names(const char *text, const char *expected) {
    struct spec spec = fixture_read(text);
    struct strings names = {0};
    for (size_t i = 0; i < spec.models.count; i++) {
        strings_add(&names, spec.models.at[i].name);
        assert_string_equal(json_text(spec.models.at[i].entry, "name", ""), names.at[i]);
    }
    assert_strings(&names, expected);
    strings_free(&names);
    spec_free(&spec);
}

UNIT_TEST(a_bare_model_gets_the_defaults) {
    struct spec spec = fixture_read(ONE(BMM));
    const struct spec_model *model = spec.models.at;
    assert_string_equal(model->name, "bmm");
    assert_strings(&model->variants, "{'dtype':'fp32'}");
    assert_strings(&model->backends, "openblas onednn cublas cublaslt cublas-graph torch-eager "
                                     "torch-compile torch-compile-triton");
    assert_false(model->backends_named || model->per_device || spec.canary_named);
    assert_true(model->gpus.count == 1 && model->gpus.at[0] == 1 && !model->batch_sizes.count);
    assert_int_equal(model->max_batch_size, 1 << 20);
    assert_string_equal(model->measure.schema->name, "auto");
    assert_true(isnan(model->budget.latency_ms) && isnan(model->tolerance.atol) &&
                !model->tolerance.off);
    assert_true(model->load_timeout_s == 1800 && model->point_timeout_s == 600);
    assert_strings(&spec.canaries.at[0].backends, "cublas");
    spec_free(&spec);
}

UNIT_TEST(a_models_key_replaces_the_default_whole) {
    fixture_write("m.onnx", "");
    struct spec spec = fixture_read(
        "{'measure':{'num_steps':5,'warmup_samples':1},'latency_budget_ms':9,'dims':{'s':[4,8]},"
        "'backends':['onednn','jax'],'baseline':'OneDNN','models':[{" BMM "},{'command':['true']},"
        "{'onnx':'m.onnx','measure':{'num_steps':7},'latency_budget_ms':null,'dims':{'t':1}}]}");
    const struct spec_model *bmm = spec.models.at, *command = bmm + 1, *onnx = bmm + 2;
    assert_true(bmm->measure.values[0] == 5 && bmm->measure.values[1] == 1);
    assert_true(onnx->measure.values[0] == 7 && onnx->measure.values[1] == 10);
    assert_true(bmm->budget.latency_ms == 9 && isnan(onnx->budget.latency_ms));
    assert_strings(&bmm->variants, "{'dtype':'fp32'}");
    assert_strings(&command->variants, "{'dims':{'s':4}} {'dims':{'s':8}}");
    assert_strings(&onnx->variants, "{'dims':{'t':1}}");
    assert_strings(&bmm->backends, "onednn");
    assert_strings(&command->backends, "command");
    assert_strings(&onnx->backends, "onnx-cpu onnx-cuda onnx-tensorrt");
    assert_true(bmm->backends_named && !onnx->backends_named);
    assert_string_equal(bmm->baseline, "onednn");
    assert_string_equal(onnx->baseline, "");
    spec_free(&spec);
}

UNIT_TEST(a_probe_gets_one_normalized_variant_and_its_options_untouched) {
    struct spec spec = fixture_read(
        "{'OPTIONS':{'Mode':'7'},'Models':[{'Command':['true','A'],'Backends':['Fast','fast'],"
        "'DType':['FP16','fp32','fp16'],'dims':{'Seq':['8',16]},'Tolerance':'False'}]}");
    assert_int_equal(spec.models.at[0].variants.count, 4);
    assert_true(spec.models.at[0].tolerance.off);
    cJSON *entry = spec_probe_entry(spec.models.at, spec.models.at[0].variants.at[2]);
    char *text = json_print_sorted(entry);
    assert_strings(&(struct strings){&text, 1, 1},
                   "{'backends':['Fast','fast'],'command':['true','A'],'dims':{'Seq':16},'dtype':"
                   "'fp16','name':'command','options':{'Mode':'7'},'tolerance':false}");
    free(text);
    cJSON_Delete(entry);
    spec_free(&spec);
}

UNIT_TEST(sizes_are_sorted_and_cut_only_by_a_limit_that_was_given) {
    struct spec spec = fixture_read("{'batch_sizes':[4194304,'8',2,8],'gpus':'2','models':[{" BMM
                                    "},{" BMM ",'max_batch_size':8}]}");
    const struct spec_model *free_model = spec.models.at, *limited = free_model + 1;
    assert_int_equal(free_model->batch_sizes.count, 3);
    assert_int_equal(free_model->max_batch_size, 4194304);
    assert_int_equal(limited->batch_sizes.count, 2);
    assert_memory_equal(limited->batch_sizes.at, ((int64_t[]){2, 8}), 2 * sizeof(int64_t));
    assert_int_equal(limited->gpus.at[0], 2);
    spec_free(&spec);
}

UNIT_TEST(strategies_follow_their_parameters_and_till_oom_takes_one_sample) {
    struct spec spec = fixture_read("{'search':'Till_OOM','models':[{" BMM "},{" BMM
                                    ",'measure':{'Max_CV_Ratio':'0.5'}}]}");
    const struct strategy_choice *first = &spec.models.at[0].measure;
    assert_string_equal(first->schema->name, "num_steps");
    assert_true(first->values[0] == 1 && first->values[1] == 0);
    assert_string_equal(spec.models.at[1].measure.schema->name, "stable_window");
    assert_true(spec.models.at[1].measure.values[1] == 0.5);
    spec_free(&spec);
}

UNIT_TEST(made_up_names_are_short_and_distinct) {
    const char *files[] = {"z/a/model.onnx", "z/b/model.onnx", "z/b/other.onnx", "z/[b].onnx"};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        fixture_write(files[i], "");
    assert_names(ONE("'onnx':'z/*/*.onnx'"), "a/model b/model other");
    assert_names(ONE("'onnx':'./z/b//*.onnx','name':'set'"), "set/model set/other");
    assert_names(ONE("'onnx':'z/a/*.onnx','name':'one'"), "one");
    assert_names(ONE("'onnx':'z/[b].onnx'"), "[b]");
    assert_names("{'models':[{'onnx':'z/a/model.onnx'},{" BMM ",'name':'model'}]}",
                 "a/model model");
    assert_names("{'models':[{" BMM "},{" BMM "},{" BMM ",'name':'bmm-2'}]}", "bmm bmm-3 bmm-2");
    assert_names("{'models':[{'python':'a.b:f'},{'python':'c:f'},{'python':'c:g'}]}",
                 "a.b/f c/f g");
}

UNIT_TEST(a_canary_takes_no_default_that_would_change_its_points) {
    struct spec spec = fixture_read(
        "{'gpus':[2],'dtype':'bf16','search':'till_oom','batch_sizes':[7],'device_classes':'x',"
        "'load_timeout_s':5,'canary':{'command':['true']},'models':[{" BMM "}]}");
    const struct spec_model *canary = spec.canaries.at;
    assert_true(spec.canary_named && canary->per_device && spec_runs_on(canary, "any"));
    assert_string_equal(canary->search.schema->name, "all");
    assert_true(canary->gpus.at[0] == 1 && canary->batch_sizes.at[0] == 1);
    assert_true(canary->measure.values[0] == 30 && canary->load_timeout_s == 5);
    assert_strings(&canary->variants, "{}");
    spec_free(&spec);
    spec = fixture_read("{'canary':false,'models':[{" BMM "}]}");
    assert_int_equal(spec.canaries.count, 0);
    spec_free(&spec);
}

UNIT_TEST(classes_match_as_patterns) {
    struct spec spec = fixture_read(ONE(BMM ",'device_classes':['*h100*','Chip [2]']"));
    assert_true(spec_runs_on(spec.models.at, "NVIDIA H100 80GB"));
    assert_true(spec_runs_on(spec.models.at, "Chip [2]"));
    assert_false(spec_runs_on(spec.models.at, "NVIDIA A100 80GB"));
    spec_free(&spec);
}

UNIT_TEST(messages_name_the_place_the_cause_and_the_fix) {
    static const char *const cases[][2] = {
        {"{'models':[{" BMM "},\n{'name':'bert'," BMM ",\n'measure':{'max_cv':1}}]}",
         "s.json:3: models[1] \"bert\": measure: unknown key \"max_cv\"; did you mean "
         "\"max_cv_ratio\"?"},
        {"[]", "s.json:1: must be an object"},
        {"{}", "needs the key \"models\""},
        {"{'model':[]}", "did you mean \"models\"?"},
        {"{'models':[]}", "models: needs at least 1 entry"},
        {"{'models':['m.onnx']}", "models[0]: must be a model, such as"},
        {"{'models':[{" BMM "}],\n'MODELS':[]}", "s.json:2: duplicate key \"models\""},
        {"{'models':[{" BMM ",'name':'a'},\n{" BMM ",'name':'a'}]}",
         "s.json:2: duplicate model name \"a\", first given on line 1"},
        {"{'baseline':'cublass','models':[{" BMM "}]}", "did you mean \"cublas\"?"},
        {"{'canary':{'bmm':{'m':1}},'models':[{" BMM "}]}", "canary: bmm: needs the key \"k\""},
        {ONE("'name':'a'"), "add one of the keys onnx, bmm"},
        {ONE(BMM ",'name':''"), "name: cannot be empty"},
        {ONE(BMM ",'python':'a:b'"), "has both \"bmm\" and \"python\""},
        {ONE(BMM ",'canary':false"), "\"canary\" belongs at the top level"},
        {ONE(BMM ",'dims':{'s':1}"), "\"dims\" has no meaning for bmm models"},
        {ONE(BMM ",'batch_sizes':[1,\n0]"), "s.json:2: models[0]: batch_sizes[1]: must be a whole"},
        {ONE(BMM ",'batch_sizes':[1.5]"), "not 1.5"},
        {ONE(BMM ",'batch_sizes':'1,000'"), "not \"1,000\""},
        {ONE(BMM ",'max_batch_size':'0x10'"), "not \"0x10\""},
        {ONE(BMM ",'batch_sizes':[8],'max_batch_size':4"), "all are above max_batch_size"},
        {ONE(BMM ",'dtype':'float16'"), "fp16"},
        {ONE(BMM ",'backends':['openblass']"), "did you mean \"openblas\"?"},
        {"{'canary':{" BMM ",'backends':'cublass'},'models':[{" BMM "}]}",
         "canary: backends: unknown value"},
        {ONE(BMM ",'backends':['nccl']"),
         "\"nccl\" does not run this kind of model; choose from openblas"},
        {ONE(BMM ",'backends':'onednn','baseline':'cublas'"), "not one of the model's backends"},
        {ONE(BMM ",'parallel':['data','tensor']"), "bmm models cannot be \"tensor\""},
        {ONE(BMM ",'search':'til_oom'"), "did you mean \"till_oom\"?"},
        {ONE(BMM ",'measure':{'strategy':'auto','num_steps':3}"), "belongs to the strategy"},
        {ONE(BMM ",'measure':{'window_size':200}"), "max_samples must be at least"},
        {ONE(BMM ",'options':{'python':3}"), "options.python: must be"},
        {ONE("'onnx':'gone.onnx'"), "onnx: gone.onnx cannot be read"},
        {ONE("'onnx':'gone*.onnx'"), "no file matches"},
        {ONE("'onnx':'.'"), "is not a file"},
        {ONE("'python':'zoo.py'"), "names no function"},
        {ONE("'python':'gone.py:f'"), "python: gone.py cannot be read"},
        {ONE("'python':'a:f','unpack':'gone.py:f'"), "unpack: gone.py cannot be read"},
        {ONE("'python':'a:f','inputs':{'file':'gone.npz'}"), "inputs: gone.npz cannot be read"},
        {ONE("'command':['./gone']"), "command: ./gone cannot be read"},
        {ONE("'command':['./plain']"), "not executable"},
        {ONE("'command':['plain']"), "as ./NAME"},
        {ONE("'command':['sh','gone.sh']"), "command: gone.sh cannot be read"},
    };
    fixture_write("plain", "");
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(cases[i][0], cases[i][1]);
    assert_names(ONE("'command':['/in/a/container'],'launcher':['env']"), "command");
}

/* `head`, then the numbers from 1 to `count` in a list, then `tail` and that many models. */
static void assert_too_much(const char *head, int count, const char *tail, int models,
                            const char *message) {
    struct text text = {0};
    text_addf(&text, "{%s[", head);
    for (int i = 1; i <= count; i++)
        text_addf(&text, "%d,", i);
    text_addf(&text, "]%s,'models':[", tail);
    for (int i = 0; i < models; i++)
        text_add(&text, "{'python':'a:f'},");
    text_add(&text, "]}");
    assert_refused(text.data, message);
    free(text.data);
}

UNIT_TEST(limits_hold) {
    assert_too_much("'batch_sizes':", 4097, "", 1, "the limit is 4096");
    assert_too_much("'dims':{'a':", 513, ",'b':[1,2]}", 1, "1026 variants");
    assert_too_much("'gpus':", 1, "", SPEC_MAX_MODELS + 1, "the limit is 100000");
    assert_too_much("'gpus':", 4096, "", 50, "limit of 1000000 curves");
    assert_too_much("'batch_sizes':", 4096, ",'gpus':[1,2,3,4,5,6,7,8]", 60, "10000000 points");
    assert_too_much("'dims':{'a':[1,2,3,4,5,6,7,8,9],'b':[1,2,3,4,5,6,7,8,9]},'options':{'x':",
                    200000, "}", 3, "limit of 256 MiB");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bare_model_gets_the_defaults),
        cmocka_unit_test(a_models_key_replaces_the_default_whole),
        cmocka_unit_test(a_probe_gets_one_normalized_variant_and_its_options_untouched),
        cmocka_unit_test(sizes_are_sorted_and_cut_only_by_a_limit_that_was_given),
        cmocka_unit_test(strategies_follow_their_parameters_and_till_oom_takes_one_sample),
        cmocka_unit_test(made_up_names_are_short_and_distinct),
        cmocka_unit_test(a_canary_takes_no_default_that_would_change_its_points),
        cmocka_unit_test(classes_match_as_patterns),
        cmocka_unit_test(messages_name_the_place_the_cause_and_the_fix),
        cmocka_unit_test(limits_hold),
    };
    return cmocka_run_group_tests(tests, fixture_enter, fixture_leave);
}
