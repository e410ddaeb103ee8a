#include "tests/unit/spec/fixture.h"

#define BMM "'bmm':{'m':1,'k':2,'n':3}"

static struct spec read_one(const char *keys) {
    char *text = text_format("{'models':[{%s}]}", keys);
    struct spec spec = fixture_read(text);
    free(text);
    return spec;
}

/* Of the first variant of a model with these keys. */
static struct hash fingerprint(const char *keys) {
    struct spec spec = read_one(keys);
    const struct spec_model *model = spec.models.at;
    struct content content = {0};
    struct error error = {0};
    assert_true(content_read(&content, model, spec.file_cache, &error));
    struct hash hash = hash_format("%s %s %s", content.hash.hex,
                                   fingerprint_build(model, model->variants.at[0]).hex,
                                   fingerprint_sampling(model).hex);
    free(content.files.at);
    spec_free(&spec);
    return hash;
}

static bool same(const char *keys, const char *other) {
    struct hash a = fingerprint(keys), b = fingerprint(other);
    return text_equal(a.hex, b.hex);
}

static bool depends_on(const char *keys, const char *path) {
    fixture_write(path, "before");
    struct hash before = fingerprint(keys);
    fixture_write(path, "after");
    struct hash after = fingerprint(keys);
    return !text_equal(before.hex, after.hex);
}

UNIT_TEST(spelling_and_what_cannot_change_a_result_play_no_part) {
    assert_true(same(BMM, "'BMM':{'n':'3',/**/'k':2.0,'m':1},'dtype':['FP32','fp16'],'name':'x',"
                          "'parallel':'data','options':{},'max_batch_size':1048576,'gpus':[2],"
                          "'measure':'auto','load_timeout_s':1,'backends':'onednn'"));
    assert_true(same(BMM ",'measure':'num_steps','options':{'a':1,'b':2},'batch_sizes':[2,1]", BMM
                     ",'measure':{'num_steps':20},'options':{'b':2,'a':1},'batch_sizes':[1,2]"));
    assert_true(
        same("'copy':{'bytes_per_item':8}", "'copy':{'bytes_per_item':8,'direction':'device'}"));
}

UNIT_TEST(each_setting_that_can_change_a_result_counts) {
    static const char *const changes[] = {"'dtype':'fp16'",        "'dims':{'s':2}",
                                          "'batch_dim':1",         "'constants':{'x':[1,2]}",
                                          "'measure':'num_steps'", "'options':{'a':1}",
                                          "'launcher':['env']",    "'unpack':'a:g'"};
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        char *keys = text_format("'python':'a:f',%s", changes[i]);
        if (same("'python':'a:f'", keys))
            fail_msg("%s changes nothing", changes[i]);
        free(keys);
    }
    assert_false(same("'python':'a:f'", "'python':'b:f'"));
    assert_false(same(BMM, "'bmm':{'m':3,'k':2,'n':1}"));
    assert_false(same("'command':['true','-a']", "'command':['true','-b']"));
}

UNIT_TEST(what_only_chooses_or_judges_points_plays_no_part) {
    assert_true(same(BMM, BMM ",'batch_sizes':[1],'max_batch_size':8,'search':'all',"
                              "'latency_budget_ms':1,'tolerance':{'atol':1},'memory_limit_mb':9"));
}

UNIT_TEST(where_files_lie_plays_no_part) {
    fixture_write("one.py", "same");
    fixture_write("far/two.py", "same");
    assert_true(same("'onnx':'one.py'", "'onnx':'far/two.py'"));
    assert_true(same("'python':'one.py:f','inputs':'one.py'",
                     "'python':'far/two.py:f','inputs':{'file':'far/two.py'}"));
    assert_false(same("'python':'one.py:f'", "'python':'one.py:g'"));
    assert_true(same("'command':['sh','one.py','--in=one.py']",
                     "'command':['sh','far/two.py','--in=far/two.py']"));
}

UNIT_TEST(a_models_files_count_and_its_outputs_do_not) {
    assert_true(depends_on("'onnx':'m.onnx'", "m.onnx"));
    assert_true(depends_on("'python':'z.py:f'", "z.py"));
    assert_true(depends_on("'python':'a:f','unpack':'u.py:f'", "u.py"));
    assert_true(depends_on("'python':'a:f','inputs':'x.npy'", "x.npy"));
    assert_true(depends_on("'python':'a:f','files':'w/*.txt'", "w/vocabulary.txt"));
    assert_true(depends_on("'command':['sh','p.sh']", "p.sh"));
    assert_true(depends_on("'command':['./p'],'launcher':['env']", "p"));
    assert_true(depends_on("'command':['true','--log=x','w.bin']", "w.bin"));
    assert_true(depends_on("'command':['true','--weights=w.bin']", "w.bin"));
    assert_true(depends_on("'command':['true','--state-dict','w.pt']", "w.pt"));
    assert_true(depends_on("'command':['true','--load_state=w.ckpt']", "w.ckpt"));
    assert_true(depends_on("'command':['true','--prompts','p.jsonl']", "p.jsonl"));
    assert_true(depends_on("'command':['true','--vocab=v.txt']", "v.txt"));
    assert_false(depends_on("'command':['true','--prompt-log','p.jsonl']", "p.jsonl"));
    assert_false(depends_on("'command':['true','--out-model','w.pt']", "w.pt"));
    assert_false(depends_on("'command':['true','calls.log']", "calls.log"));
    assert_false(depends_on("'command':['true','--trace-file','t.bin']", "t.bin"));
    assert_false(depends_on("'command':['true','--output=o.bin']", "o.bin"));
}

UNIT_TEST(external_weights_count) {
    /* graph { initializer { external_data { key: "location" value: "w.data" } data_location: 1 } }
     */
    fixture_write("big/m.onnx", "\x3A\x18\x2A\x16\x6A\x12\x0A\x08location\x12\x06w.data\x70\x01");
    fingerprint("'onnx':'big/m.onnx'"); /* missing weights are for the probe to refuse */
    assert_true(depends_on("'onnx':'big/m.onnx'", "big/w.data"));
}

UNIT_TEST(opaque_models_are_those_that_only_a_load_describes) {
    static const struct {
        const char *keys;
        bool opaque;
    } cases[] = {{BMM, false},
                 {"'python':'z.py:f'", false},
                 {"'python':'package.py_models:f'", true},
                 {"'command':['true']", true},
                 {BMM ",'launcher':['env']", true},
                 {BMM ",'options':{'python':'python3.9'}", true}};
    fixture_write("z.py", "");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct spec spec = read_one(cases[i].keys);
        assert_int_equal(spec_is_opaque(spec.models.at), cases[i].opaque);
        spec_free(&spec);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spelling_and_what_cannot_change_a_result_play_no_part),
        cmocka_unit_test(each_setting_that_can_change_a_result_counts),
        cmocka_unit_test(what_only_chooses_or_judges_points_plays_no_part),
        cmocka_unit_test(where_files_lie_plays_no_part),
        cmocka_unit_test(a_models_files_count_and_its_outputs_do_not),
        cmocka_unit_test(external_weights_count),
        cmocka_unit_test(opaque_models_are_those_that_only_a_load_describes),
    };
    return cmocka_run_group_tests(tests, fixture_enter, fixture_leave);
}
