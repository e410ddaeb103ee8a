/* The loop's order of calls, and the reference check, on a backend that multiplies two numbers. */
#include "tests/unit/unit.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "worker/probes/inputs/product.h"
#include "worker/probes/kit/probe.h"

struct scalar {
    struct product product;
};

static double error; /* added to the last item's result */
static size_t wrong_row;
static char calls[32];

static bool note_call(char letter) {
    calls[strlen(calls)] = letter;
    return true;
}

#define NOTING(name, letter)                                                                       \
    static bool name(void *state, struct reply *reply) {                                           \
        (void)state, (void)reply;                                                                  \
        return note_call(letter);                                                                  \
    }

NOTING(before_run, '(')
NOTING(before_sample, 'b')
NOTING(infer, 'i')
NOTING(after_run, ')')

static bool describe(const struct probe_backend *backend, struct reply *reply) {
    reply_version(reply, backend->name, "1");
    return true;
}

static bool load(void *state, const struct probe_load *load, struct reply *reply) {
    return product_read(&((struct scalar *)state)->product, load->model, reply);
}

static bool prepare(void *state, size_t batch, struct reply *reply) {
    (void)state, (void)batch, (void)reply;
    return note_call('p');
}

static bool device_ms(void *state, double *ms, struct reply *reply) {
    (void)state, (void)reply;
    *ms = 7;
    return note_call('d');
}

static bool output(void *state, size_t position, struct output *output, struct reply *reply) {
    (void)state, (void)reply;
    size_t item = item_order_at(NULL, position, 5, GENERATOR_ITEMS);
    output_start(output, 1);
    output->at[0] =
        generator_real(generator_stream("a"), item) * generator_real(generator_stream("b"), item) +
        (position == wrong_row ? error : 0);
    return true;
}

static bool check(void *state, size_t item, const struct output *found, struct reply *reply) {
    return note_call('c') && product_check(&((struct scalar *)state)->product, item, found, reply);
}

static void unload(void *state) {
    product_free(&((struct scalar *)state)->product);
}

static const struct probe_backend backend = {.name = "scalar",
                                             .state_size = sizeof(struct scalar),
                                             .describe = describe,
                                             .load = load,
                                             .prepare = prepare,
                                             .before_run = before_run,
                                             .before_sample = before_sample,
                                             .infer = infer,
                                             .device_ms = device_ms,
                                             .after_run = after_run,
                                             .output = output,
                                             .check = check,
                                             .unload = unload};
static const struct probe_backend *const backends[] = {&backend, NULL};

#define PREPARED                                                                                   \
    "{\"op\":\"load\",\"backend\":\"scalar\",\"model\":{\"bmm\":{\"m\":1,\"k\":1,\"n\":1}}}\n"     \
    "{\"op\":\"prepare\",\"batch\":5}\n"

/* Serves the requests on descriptor 3, and returns all the replies. They fit the socket's buffer.
 */
static const char *serve(const char *requests) {
    static char replies[4096];
    int pair[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
    int worker = dup2(pair[1], 100);
    close(pair[1]);
    if (pair[0] != 3) {
        assert_int_equal(dup2(pair[0], 3), 3);
        close(pair[0]);
    }
    assert_int_equal(write(worker, requests, strlen(requests)), strlen(requests));
    shutdown(worker, SHUT_WR);
    assert_int_equal(probe_main(1, (char *[]){"probe", NULL}, backends), STATUS_DONE);
    memset(replies, 0, sizeof replies);
    assert_true(recv(worker, replies, sizeof replies - 1, MSG_WAITALL) > 0);
    close(worker);
    return replies;
}

UNIT_TEST(only_a_batchs_first_run_is_checked) {
    const char *replies =
        serve(PREPARED "{\"op\":\"run\",\"count\":2}\n{\"op\":\"run\",\"count\":1}\n");
    assert_null(strstr(replies, "\"ok\":false"));
    assert_contains(replies, "\"device_ms\":[7,7]");
    assert_contains(replies, "\"device_ms\":[7]");
    assert_string_equal(calls, "p(bidbid)ccc(bid)");
}

UNIT_TEST(a_wrong_product_fails_the_run) {
    const double errors[] = {0.001, NAN};
    const char *const rows[] = {"row 0: the result", "row 2: the result", "row 4: the result"};
    for (size_t i = 0; i < 6; i++) {
        memset(calls, 0, sizeof calls);
        error = errors[i % 2];
        wrong_row = i / 2 * 2;
        assert_contains(serve(PREPARED "{\"op\":\"run\",\"count\":1}\n"), rows[i / 2]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_batchs_first_run_is_checked),
        cmocka_unit_test(a_wrong_product_fails_the_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
