/* The loop's order of calls, and the reference check, on a backend that multiplies two numbers. */
#include "tests/unit/unit.h"

#include <stdlib.h>

#include "worker/probes/inputs/product.h"
#include "worker/probes/kit/serve.h"

struct scalar {
    struct product product;
    double last_error; /* added to the last item's result */
    char calls[32];
};

static bool note_call(void *state, char letter) {
    struct scalar *scalar = state;
    scalar->calls[strlen(scalar->calls)] = letter;
    return true;
}

#define NOTING(name, letter)                                                                       \
    static bool name(void *state, struct reply *reply) {                                           \
        (void)reply;                                                                               \
        return note_call(state, letter);                                                           \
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
    (void)batch, (void)reply;
    return note_call(state, 'p');
}

static bool device_ms(void *state, double *ms, struct reply *reply) {
    (void)reply;
    *ms = 7;
    return note_call(state, 'd');
}

static bool output(void *state, size_t position, struct output *output, struct reply *reply) {
    (void)reply;
    size_t item = position > 0;
    output_start(output, 1);
    output->at[0] =
        generator_real(generator_stream("a"), item) * generator_real(generator_stream("b"), item) +
        (item ? ((struct scalar *)state)->last_error : 0);
    return true;
}

static bool check(void *state, size_t item, const struct output *found, struct reply *reply) {
    return note_call(state, 'c') &&
           product_check(&((struct scalar *)state)->product, item, found, reply);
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

static void expect(struct server *server, const char *request, const char *part) {
    cJSON *reply = serve_request(server, request, strlen(request));
    char *text = json_print(reply);
    assert_contains(text, part);
    free(text);
    cJSON_Delete(reply);
}

static struct scalar *start(struct server *server) {
    *server = (struct server){.backends = backends};
    expect(server,
           "{\"op\":\"load\",\"backend\":\"scalar\",\"model\":{\"bmm\":{\"m\":1,\"k\":1,\"n\":1}}}",
           "\"ok\":true");
    expect(server, "{\"op\":\"prepare\",\"batch\":5}", "\"ok\":true");
    return server->state;
}

UNIT_TEST(only_a_batchs_first_run_is_checked) {
    struct server server;
    const struct scalar *scalar = start(&server);
    expect(&server, "{\"op\":\"run\",\"count\":2}", "\"device_ms\":[7,7]");
    expect(&server, "{\"op\":\"run\",\"count\":1}", "\"device_ms\":[7]");
    assert_string_equal(scalar->calls, "p(bidbid)cc(bid)");
    serve_end(&server);
}

UNIT_TEST(a_wrong_product_fails_the_run) {
    const double errors[] = {0.001, NAN};
    for (size_t i = 0; i < 2; i++) {
        struct server server;
        start(&server)->last_error = errors[i];
        expect(&server, "{\"op\":\"run\",\"count\":1}", "value 0 of the last item");
        serve_end(&server);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_batchs_first_run_is_checked),
        cmocka_unit_test(a_wrong_product_fails_the_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
