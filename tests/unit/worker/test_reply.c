#include <signal.h>
#include <sys/wait.h>

#include "common/util/memory.h"
#include "tests/unit/quoted.h"
#include "worker/reply.h"

static cJSON *answer(const char *op, const char *text) {
    cJSON *request = quoted_json("{'count':2}");
    cJSON_AddStringToObject(request, "op", op);
    char *line = quoted_text(text);
    cJSON *reply = reply_parse(request, line, strlen(line));
    free(line);
    cJSON_Delete(request);
    return reply;
}

/* This and the next free the reply. */
static void assert_reply(cJSON *reply, const char *expected) {
    assert_json(reply, expected);
    cJSON_Delete(reply);
}

static void assert_failure(cJSON *reply, const char *kind, const char *message) {
    assert_true(reply_is_error(reply, kind));
    assert_contains(json_text(reply, "message", ""), message);
    cJSON_Delete(reply);
}

UNIT_TEST(a_line_is_one_object_with_ok) {
    const char *const lines[] = {"", "ok", "[true]", "{'ok':1}", "{'ok':true}{}", "{'ok':true"};
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        assert_failure(answer("load", lines[i]), "failed", "nonsense to load");
    assert_reply(answer("load", " {'ok':true} \r"), "{'ok':true}");
}

UNIT_TEST(latencies_are_as_many_as_asked_for_and_are_times) {
    const char *const lists[] = {"[1]",      "[1,2,3]", "[1,0]",     "[1,-1]",
                                 "[1,null]", "[1,'2']", "[1,1e999]", "{'a':1,'b':2}"};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        char *line = text_format("{'ok':true,'latencies_ms':%s}", lists[i]);
        assert_failure(answer("run", line), "failed", "must list 2 numbers above zero");
        free(line);
    }
    const char *sound = "{'device_ms':[0,1],'latencies_ms':[0.5,2],'ok':true}";
    assert_reply(answer("run", sound), sound);
}

UNIT_TEST(an_unfit_remark_is_dropped_but_an_unfit_batch_fails) {
    char *line = text_format("{'ok':true,'device_ms':[1],'versions':[],'notes':{'a':'%20000s'},"
                             "'warning':1,'dtype':'fp16','fixed_batch':null}",
                             "");
    assert_reply(answer("load", line), "{'dtype':'fp16','fixed_batch':null,'ok':true}");
    free(line);
    assert_failure(answer("load", "{'ok':true,'fixed_batch':1.5}"), "failed", "fixed_batch must");
}

UNIT_TEST(a_long_output_is_thinned_evenly) {
    struct text line = {0};
    text_add(&line, "{'ok':true,'first':[null");
    for (int i = 1; i < 3 * REPLY_OUTPUT_LIMIT; i++)
        text_addf(&line, ",%d", i);
    text_add(&line, "]}");
    cJSON *reply = answer("output", line.data), *first = json_get(reply, "first");
    assert_int_equal(cJSON_GetArraySize(first), REPLY_OUTPUT_LIMIT);
    assert_json(cJSON_GetArrayItem(first, 100), "300");
    cJSON_Delete(reply);
    free(line.data);
    assert_failure(answer("output", "{'ok':true,'last':[[1]]}"), "failed", "lists of numbers");
}

UNIT_TEST(a_refusal_has_one_of_the_protocols_kinds_and_is_safe_to_print) {
    assert_failure(answer("run", "{'ok':false,'error':'oom'}"), "oom", "out of memory");
    assert_failure(answer("run", "{'ok':false,'error':'timeout'}"), "failed", "timeout");
    assert_failure(answer("load", "{'ok':false,'error':'unsupported','message':'a\\n\\u001b'}"),
                   "unsupported", "a \xEF\xBF\xBD");
}

UNIT_TEST(only_a_probes_last_words_make_its_death_out_of_memory) {
    assert_failure(reply_for_death(SIGABRT, "what(): std::bad_alloc\n  Aborted\n\n"), "oom",
                   "probe died of SIGABRT after printing: Aborted");
    assert_failure(reply_for_death(SIGSEGV, "out of memory, retrying\n1\n2\n3\n"), "crashed",
                   "SIGSEGV after printing: 3");
    assert_reply(reply_for_death(W_EXITCODE(3, 0), "\n"),
                 "{'error':'crashed','message':'probe exited with status 3','ok':false}");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_line_is_one_object_with_ok),
        cmocka_unit_test(latencies_are_as_many_as_asked_for_and_are_times),
        cmocka_unit_test(an_unfit_remark_is_dropped_but_an_unfit_batch_fails),
        cmocka_unit_test(a_long_output_is_thinned_evenly),
        cmocka_unit_test(a_refusal_has_one_of_the_protocols_kinds_and_is_safe_to_print),
        cmocka_unit_test(only_a_probes_last_words_make_its_death_out_of_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
