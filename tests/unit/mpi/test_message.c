#include <poll.h>

#include "common/mpi/message.h"
#include "common/util/memory.h"
#include "tests/unit/unit.h"

enum {
    LETTERS = 2000
};

static enum message_type decoded_type(const char *text) {
    cJSON *body = message_decode(text, strlen(text));
    enum message_type type = message_type(body);
    assert_true(cJSON_IsObject(body));
    cJSON_Delete(body);
    return type;
}

static bool is_readable(const struct mailbox *mailbox, int timeout_ms) {
    return poll(&(struct pollfd){mailbox->fd, POLLIN, 0}, 1, timeout_ms) == 1;
}

static void *send_letters(void *mailbox) {
    for (int rank = 0; rank < LETTERS; rank++)
        mailbox_put(mailbox, (struct message){.rank = rank});
    return NULL;
}

UNIT_TEST(every_type_comes_back) {
    for (enum message_type type = 0; type < MESSAGE_UNKNOWN; type++) {
        cJSON *body = message_new(type);
        char *text = json_print(body);
        assert_int_equal(decoded_type(text), type);
        free(text);
        cJSON_Delete(body);
    }
}

UNIT_TEST(what_is_no_message_has_no_type) {
    const char *const texts[] = {"", "[1]", "{\"type\":1}", "{\"type\":\"new\"}",
                                 "{\"type\":\"bye\""};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_int_equal(decoded_type(texts[i]), MESSAGE_UNKNOWN);
}

UNIT_TEST(a_mailbox_keeps_the_order_and_is_readable_while_it_holds_anything) {
    struct mail mail;
    struct message message;
    pthread_t sender;
    assert_true(mail_open(&mail, &(struct error){0}));
    assert_int_equal(pthread_create(&sender, NULL, send_letters, &mail.in), 0);
    for (int rank = 0; rank < LETTERS; rank++) {
        assert_true(is_readable(&mail.in, 100000));
        assert_true(mailbox_take(&mail.in, &message));
        assert_int_equal(message.rank, rank);
    }
    pthread_join(sender, NULL);
    assert_false(is_readable(&mail.in, 0) || mailbox_take(&mail.in, &message));
    mailbox_put(&mail.out, (struct message){.body = message_new(MESSAGE_BYE)});
    mail_close(&mail); /* frees what was never taken */
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_type_comes_back),
        cmocka_unit_test(what_is_no_message_has_no_type),
        cmocka_unit_test(a_mailbox_keeps_the_order_and_is_readable_while_it_holds_anything),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
