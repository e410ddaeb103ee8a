#include "coordinator/sweep/canary.h"

#include "common/util/log.h"
#include "coordinator/health/health.h"
#include "coordinator/sweep/resume.h"
#include "coordinator/sweep/task_log.h"

static void run_canaries(struct event_loop *loop, struct plan_inputs inputs,
                         const struct ranks *ranks, bool again, struct error *error) {
    struct plan plan = {.inputs = inputs};
    bool ok = true;
    for (size_t i = 0; ok && i < ranks->count; i++)
        ok = plan_canaries(&plan, ranks->at[i], error);
    for (size_t i = 0; ok && i < plan.count; i++)
        resume_start_curve(plan.at[i], loop->recorder);
    if (ok && plan.count)
        log_info("Testing %zu device%s with the canary%s", ranks->count, text_plural(ranks->count),
                 again ? " again" : "");
    if (ok)
        event_loop_run(loop, &plan, NEED_MEASURING, error);
    plan_free(&plan);
}

/* A canary that fails on every device of a class says nothing about any of them. */
static bool has_healthy_peer(const struct health *health, const struct device *device) {
    for (size_t i = 0; i < health->devices.count; i++) {
        const struct device_health *peer = &health->devices.at[i];
        if (peer->verdict == HEALTH_OK || peer->verdict == HEALTH_UNTESTED)
            if (text_equal(peer->device->device_class, device->device_class))
                return true;
    }
    return false;
}

static bool is_suspect(const struct health *health, const struct device_health *judged) {
    return judged->device->state == DEVICE_WORKING &&
           (judged->verdict == HEALTH_SLOW ||
            (judged->verdict == HEALTH_FAILED && has_healthy_peer(health, judged->device)));
}

static void keep_out(struct event_loop *loop, const struct device_health *judged) {
    bool slow = judged->verdict == HEALTH_SLOW;
    char *fault = slow
                      ? text_format("is %.0f%% slower than its peers", 100 * (judged->slowdown - 1))
                      : text_copy("it fails the canary");
    char *why = text_format("%s, in two tests%s%s%s; it is kept out of the curves of %s", fault,
                            *judged->cause ? " (" : "", judged->cause, *judged->cause ? ")" : "",
                            judged->device->device_class);
    event_loop_exclude(loop, (int)judged->device->rank, slow ? DEVICE_SLOW : DEVICE_RETIRED, why);
    free(why);
    free(fault);
}

static struct ranks ranks_to_test(const struct plan *plan) {
    const struct assignment *assignment = plan->inputs.assignment;
    struct ranks ranks = {0};
    for (size_t each = 0; each < assignment->classes.count; each++) {
        bool busy = !plan->inputs.spec->models.count;
        for (size_t i = 0; !busy && i < plan->count; i++)
            busy = plan->at[i]->device_class == each && plan->at[i]->need == NEED_MEASURING;
        const struct device_class *members = &assignment->classes.at[each];
        for (size_t i = 0; busy && i < members->ranks.count; i++)
            vec_push(&ranks, members->ranks.at[i]);
    }
    return ranks;
}

void canary_test_devices(struct event_loop *loop, const struct plan *plan, struct error *error) {
    if (plan->inputs.smoke && plan->inputs.spec->models.count)
        return;
    if (plan->inputs.spec->models.count && task_log_blames_canary(loop->recorder->results)) {
        log_warning("the canary is skipped, since earlier jobs died while it ran");
        return;
    }
    struct ranks ranks = ranks_to_test(plan);
    for (int round = 0; round < 2 && ranks.count && !error->status; round++) {
        run_canaries(loop, plan->inputs, &ranks, round > 0, error);
        struct health health = {0};
        health_assess(loop->recorder->results, plan->inputs.run_id, &health);
        struct ranks tested = ranks;
        ranks = (struct ranks){0};
        for (size_t i = 0; i < health.devices.count && !error->status; i++) {
            const struct device_health *judged = &health.devices.at[i];
            int rank = (int)judged->device->rank;
            if (is_suspect(&health, judged) && round == 0)
                vec_push(&ranks, rank);
            else if (is_suspect(&health, judged) && ranks_have(&tested, rank))
                keep_out(loop, judged);
        }
        free(tested.at);
        health_free(&health);
    }
    free(ranks.at);
}
