#include <math.h>
#include <poll.h>

#include "common/mpi/queue.h"
#include "tests/unit/quoted.h"

enum {
    MESSAGES = 2000
};

static struct message decode(const char *quoted) {
    char *text = quoted_text(quoted);
    struct message message = message_decode(text, strlen(text), 3);
    free(text);
    return message;
}

static struct message round_trip(struct message message) {
    char *text = message_encode(message);
    message = message_decode(text, strlen(text), 3);
    free(text);
    return message;
}

static void fill_task(struct task *task) {
    vec_push(&task->members, 0);
    vec_push(&task->batches, 8);
    for (size_t i = 0; i < GOAL_DOUBLES; i++)
        vec_push(&task->goals, 0);
    for (size_t i = 0; i < STRATEGY_MAX_PARAMS; i++)
        vec_push(&task->measure_values, 1);
    strings_add(&task->command, "my probe");
}

UNIT_TEST(every_type_keeps_its_type_and_number_and_learns_its_sender) {
    for (enum message_type type = MESSAGE_QUERY; type <= MESSAGE_BYE; type++) {
        struct message message = message_new(type, 0);
        message.number = 7;
        if (type == MESSAGE_TASK)
            fill_task(message.task);
        message = round_trip(message);
        assert_int_equal(message.type, type);
        assert_int_equal(message.number, 7);
        assert_int_equal(message.rank, 3);
        message_free(&message);
    }
}

UNIT_TEST(nested_records_and_lists_arrive_whole) {
    struct message message = message_new(MESSAGE_RESULT, 0);
    for (int64_t batch = 1; batch <= 2; batch++) {
        struct point *point = record_new(&point_type);
        point->batch = batch;
        vec_push(&point->output_first, NAN);
        vec_push(&message.result->points, point);
    }
    message.result->load = record_new(&reply_type);
    message.result->load->fixed_batch = 4;
    strings_add(&message.result->warnings, "a \"warning\"");
    message = round_trip(message);
    assert_int_equal(message.result->points.count, 2);
    assert_int_equal(message.result->points.at[1]->batch, 2);
    assert_true(isnan(message.result->points.at[1]->output_first.at[0]));
    assert_int_equal(message.result->load->fixed_batch, 4);
    assert_string_equal(message.result->warnings.at[0], "a \"warning\"");
    message_free(&message);
}

UNIT_TEST(a_copy_of_a_call_has_its_own_task) {
    struct task *task = record_new(&task_type);
    fill_task(task);
    struct call *call =
        record_copy(&call_type, &(struct call){.op = CALL_START_PROBE, .task = task});
    record_free(&task_type, task);
    assert_string_equal(call->task->command.at[0], "my probe");
    assert_string_equal(call->id, "");
    record_free(&call_type, call);
}

UNIT_TEST(what_is_no_message_has_no_type) {
    const char *const texts[] = {"",
                                 "[1]",
                                 "{'type':1}",
                                 "{'type':'new'}",
                                 "{'type':'bye'",
                                 "{'type':'task','members':[0],'batches':[1]}"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_int_equal(decode(texts[i]).type, MESSAGE_UNKNOWN);
}

UNIT_TEST(an_unreadable_result_still_ends_its_task) {
    struct message message = decode("{'type':'result','number':5,'points':[{},{'batch':'x'}]}");
    assert_int_equal(message.type, MESSAGE_RESULT);
    assert_int_equal(message.number, 5);
    assert_int_equal(message.result->points.count, 0);
    message_free(&message);
}

UNIT_TEST(the_first_releases_host_info_gives_its_version) {
    struct message message = decode("{'type':'hello','version':'0.1.0','host':'n1','cores':[[0]],"
                                    "'gpus':[{'id':'A','near':[0]}],'backends':{'a':{}}}");
    assert_int_equal(message.type, MESSAGE_HOST_INFO);
    assert_string_equal(message.host_info->version, "0.1.0");
    message_free(&message);
}

static bool is_readable(const struct queue *queue, int timeout_ms) {
    return poll(&(struct pollfd){queue->fd, POLLIN, 0}, 1, timeout_ms) == 1;
}

static void *send_messages(void *queue) {
    for (int rank = 0; rank < MESSAGES; rank++)
        queue_put(queue, (struct message){.rank = rank});
    return NULL;
}

UNIT_TEST(a_queue_keeps_the_order_and_is_readable_while_it_holds_anything) {
    struct channel channel;
    struct message message;
    pthread_t sender;
    assert_true(channel_open(&channel, &(struct error){0}));
    assert_int_equal(pthread_create(&sender, NULL, send_messages, &channel.to_worker), 0);
    for (int rank = 0; rank < MESSAGES; rank++) {
        assert_true(is_readable(&channel.to_worker, 100000));
        assert_true(queue_take(&channel.to_worker, &message));
        assert_int_equal(message.rank, rank);
    }
    pthread_join(sender, NULL);
    assert_false(is_readable(&channel.to_worker, 0) || queue_take(&channel.to_worker, &message));
    queue_put(&channel.from_worker, message_new(MESSAGE_RESULT, 0));
    channel_close(&channel); /* frees what was never taken */
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_type_keeps_its_type_and_number_and_learns_its_sender),
        cmocka_unit_test(nested_records_and_lists_arrive_whole),
        cmocka_unit_test(a_copy_of_a_call_has_its_own_task),
        cmocka_unit_test(what_is_no_message_has_no_type),
        cmocka_unit_test(an_unreadable_result_still_ends_its_task),
        cmocka_unit_test(the_first_releases_host_info_gives_its_version),
        cmocka_unit_test(a_queue_keeps_the_order_and_is_readable_while_it_holds_anything),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
