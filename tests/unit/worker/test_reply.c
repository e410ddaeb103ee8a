#include <math.h>
#include <signal.h>
#include <sys/wait.h>

#include "common/util/memory.h"
#include "tests/unit/quoted.h"
#include "worker/reply.h"

static struct reply *answer(enum call_op op, const char *text) {
    char *line = quoted_text(text);
    struct reply *reply = reply_parse(&(struct call){.op = op, .count = 2}, line, strlen(line));
    free(line);
    return reply;
}

/* This and the next free the reply. */
static void assert_reply(struct reply *reply, const char *expected) {
    cJSON *json = record_to_json(&reply_type, reply);
    assert_json(json, expected);
    cJSON_Delete(json);
    record_free(&reply_type, reply);
}

static void assert_failure(struct reply *reply, enum reply_error error, const char *message) {
    assert_int_equal(reply->error, error);
    assert_contains(reply->message, message);
    record_free(&reply_type, reply);
}

UNIT_TEST(a_line_is_one_object_with_ok) {
    const char *const lines[] = {"", "ok", "[true]", "{'ok':1}", "{'ok':true}{}", "{'ok':true"};
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        assert_failure(answer(CALL_LOAD, lines[i]), REPLY_FAILED, "nonsense to load");
    assert_reply(answer(CALL_LOAD, " {'ok':true} \r"), "{'error':'ok'}");
}

UNIT_TEST(latencies_are_as_many_as_asked_for_and_are_times) {
    const char *const lists[] = {"[1]",      "[1,2,3]", "[1,0]",     "[1,-1]",
                                 "[1,null]", "[1,'2']", "[1,1e999]", "{'a':1,'b':2}"};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        char *line = text_format("{'ok':true,'latencies_ms':%s}", lists[i]);
        assert_failure(answer(CALL_RUN, line), REPLY_FAILED, "must list 2 numbers above zero");
        free(line);
    }
    assert_reply(answer(CALL_RUN, "{'device_ms':[0,1],'latencies_ms':[0.5,2],'ok':true}"),
                 "{'device_ms':[0,1],'error':'ok','latencies_ms':[0.5,2]}");
}

UNIT_TEST(a_bad_optional_value_is_dropped_but_a_bad_fixed_batch_fails) {
    char *line = text_format("{'ok':true,'device_ms':[1],'versions':[],'notes':{'a':'%20000s'},"
                             "'warning':1,'dtype':'fp16','fixed_batch':null}",
                             "");
    assert_reply(answer(CALL_LOAD, line), "{'dtype':'fp16','error':'ok'}");
    free(line);
    assert_failure(answer(CALL_LOAD, "{'ok':true,'fixed_batch':1.5}"), REPLY_FAILED,
                   "fixed_batch must");
}

UNIT_TEST(a_long_output_is_subsampled_evenly) {
    struct text line = {0};
    text_add(&line, "{'ok':true,'first':[null");
    for (int i = 1; i < 3 * REPLY_OUTPUT_LIMIT; i++)
        text_addf(&line, ",%d", i);
    text_add(&line, "]}");
    struct reply *reply = answer(CALL_OUTPUT, line.data);
    assert_int_equal(reply->first.count, REPLY_OUTPUT_LIMIT);
    assert_true(isnan(reply->first.at[0]));
    assert_int_equal(reply->first.at[100], 300);
    record_free(&reply_type, reply);
    free(line.data);
    assert_failure(answer(CALL_OUTPUT, "{'ok':true,'last':[[1]]}"), REPLY_FAILED,
                   "lists of numbers");
}

UNIT_TEST(a_refusal_has_one_of_the_protocols_kinds_and_is_safe_to_print) {
    assert_failure(answer(CALL_RUN, "{'ok':false,'error':'oom'}"), REPLY_OOM, "out of memory");
    assert_failure(answer(CALL_RUN, "{'ok':false,'error':'timeout'}"), REPLY_FAILED, "timeout");
    assert_failure(answer(CALL_LOAD, "{'ok':false,'error':'unsupported','message':'a\\n\\u001b'}"),
                   REPLY_UNSUPPORTED, "a \xEF\xBF\xBD");
}

UNIT_TEST(only_a_probes_last_words_make_its_death_out_of_memory) {
    assert_failure(reply_for_death(SIGABRT, "what(): std::bad_alloc\n  Aborted\n\n"), REPLY_OOM,
                   "probe died of SIGABRT after printing: Aborted");
    assert_failure(reply_for_death(SIGSEGV, "out of memory, retrying\n1\n2\n3\n"), REPLY_CRASHED,
                   "SIGSEGV after printing: 3");
    assert_reply(reply_for_death(W_EXITCODE(3, 0), "\n"),
                 "{'error':'crashed','message':'probe exited with status 3'}");
}

UNIT_TEST(later_notes_replace_earlier_ones_and_a_gangs_are_joined) {
    const char *const expected[] = {[NOTES_REPLACE] = "{'n':2,'new':true,'via':'shm,net'}",
                                    [NOTES_JOIN] = "{'n':1,'new':true,'via':'p2p,shm,net'}"};
    for (enum notes_rule rule = NOTES_REPLACE; rule <= NOTES_JOIN; rule++) {
        struct reply *own = answer(CALL_LOAD, "{'ok':true,'notes':{'via':'p2p,shm','n':1}}");
        struct reply *other =
            answer(CALL_LOAD, "{'ok':true,'notes':{'via':'shm,net','n':2,'new':true}}");
        reply_add_notes(&own->notes, other, rule);
        assert_made(quoted_text(expected[rule]), own->notes);
        record_free(&reply_type, other);
        record_free(&reply_type, own);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_line_is_one_object_with_ok),
        cmocka_unit_test(latencies_are_as_many_as_asked_for_and_are_times),
        cmocka_unit_test(a_bad_optional_value_is_dropped_but_a_bad_fixed_batch_fails),
        cmocka_unit_test(a_long_output_is_subsampled_evenly),
        cmocka_unit_test(a_refusal_has_one_of_the_protocols_kinds_and_is_safe_to_print),
        cmocka_unit_test(only_a_probes_last_words_make_its_death_out_of_memory),
        cmocka_unit_test(later_notes_replace_earlier_ones_and_a_gangs_are_joined),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
