/* The search for a plan against an exhaustive one. For random curves and bounds, the exhaustive
 * search tries every cap and a fine grid of delays, with long runs. Both winners may have been
 * lucky, so they are judged by yet longer runs, on random numbers that neither has seen. For both,
 * a delay must also meet the bound at lower rates. */
#include <stdio.h>

#include "tests/bench/capacity/queues.h"

enum {
    CASES = 120,
    CASES_PER_SEED = 60,
    RIVALS = 2,
    DELAYS = 20,
    SEARCHING_RUN = TRAFFIC_REQUESTS / 2,
    JUDGING_RUN = 8 * TRAFFIC_REQUESTS
};

static unsigned short state[3] = {0};

static double log_uniform(double low, double high) {
    return low * pow(high / low, erand48(state));
}

/* Some are flat until the device is full, some pad to 16, and some fall off a cliff. */
static struct service random_service(int kind, double fixed_ms, double item_ms) {
    static const enum spread spreads[] = {CONSTANT, NOISY, SPIKY};
    enum spread spread = spreads[nrand48(state) % 3];
    struct service service = {0};
    for (int64_t batch = 1; batch <= 1024; batch *= 2) {
        double items = kind == 2 ? fmax((double)batch, 16) : (double)batch;
        double ms = kind == 1 ? fmax(fixed_ms, item_ms * items) : fixed_ms + item_ms * items;
        add_size(&service, batch, kind == 3 && batch > 16 ? 1.6 * ms : ms, spread);
    }
    return service;
}

static bool passes(const struct batcher *batcher, double rate, int64_t run, double slo_ms) {
    return rate < batcher_saturation(batcher) &&
           batcher_p99_ms(batcher, rate, run, slo_ms) <= slo_ms;
}

/* The highest rate that passes, if it is above `low`. */
static double highest_rate(const struct batcher *batcher, double low, int64_t run, double slo_ms) {
    if (!passes(batcher, 1.002 * low, run, slo_ms))
        return low;
    for (double high = batcher_saturation(batcher); high > 1.002 * low;)
        *(passes(batcher, sqrt(low * high), run, slo_ms) ? &low : &high) = sqrt(low * high);
    return low;
}

static struct tuning best_of_all(const struct service *services, const struct tuning_goal *goal,
                                 struct tuning best) {
    for (const struct service *service = services; service < services + RIVALS; service++) {
        struct batcher batcher = tuning_batcher(service, 1, goal);
        for (size_t i = 0; i < service->sizes.count; i++) {
            batcher.max_batch = service->sizes.at[i].batch;
            for (int step = 0; step < DELAYS; step++) {
                batcher.queue_delay_ms = goal->slo_ms * pow((double)step / DELAYS, 2);
                double rate = highest_rate(&batcher, best.rate, SEARCHING_RUN, goal->slo_ms);
                struct tuning rival = {batcher, .rate = rate};
                if (rate > best.rate && (!step || tuning_holds_below(&rival, goal->slo_ms)))
                    best = rival;
            }
        }
    }
    return best;
}

static void tell(const char *what, const struct tuning *tuning) {
    fprintf(stderr, "; %s %.1f/s with cap %d and delay %.2g ms", what, tuning->rate,
            (int)tuning->batcher.max_batch, tuning->batcher.queue_delay_ms);
}

int main(void) {
    struct traffic seen, other, fresh;
    traffic_make(NULL, 0, &seen);
    traffic_make(NULL, 1, &other);
    traffic_make(NULL, 2, &fresh);
    double loss = 0, claim = 0, total_claim = 0, lateness = 0;
    int close = 0;
    for (int i = 0; i < CASES; i++) {
        if (i % CASES_PER_SEED == 0) {
            unsigned short seed = (unsigned short)(3 + 2 * (i / CASES_PER_SEED));
            memcpy(state, (unsigned short[]){18, seed, seed + 1}, sizeof state);
        }
        double item_ms = log_uniform(0.02, 8), slo_ms = 0;
        struct service services[RIVALS];
        for (int j = 0; j < RIVALS; j++) {
            services[j] =
                random_service(i % 4, log_uniform(8, 12), item_ms * log_uniform(0.8, 1.25));
            slo_ms = fmax(slo_ms, services[j].sizes.at[0].mean_ms);
        }
        slo_ms *= log_uniform(1.5, 30);
        struct tuning_goal goal = {.slo_ms = slo_ms, .queue_delay_ms = NAN, .traffic = &seen};
        struct tuning plan = tuning_search(services, RIVALS, 1, &goal);
        goal.traffic = &other;
        struct tuning best =
            best_of_all(services, &goal, (struct tuning){plan.batcher, .rate = 0.9 * plan.rate});
        plan.batcher.traffic = best.batcher.traffic = &fresh;
        double real = highest_rate(&plan.batcher, plan.rate / 2, JUDGING_RUN, slo_ms);
        best.rate = highest_rate(&best.batcher, plan.rate / 2, JUDGING_RUN, slo_ms);
        fprintf(stderr, "case %d: bound %.1f ms", i, slo_ms);
        tell("plan", &plan);
        tell("best", &best);
        fprintf(stderr, "; the plan sustains %.1f/s\n", real);
        loss = fmax(loss, 1 - fmin(real, plan.rate) / best.rate);
        close += fmin(real, plan.rate) >= 0.95 * best.rate && plan.rate <= 1.05 * real;
        lateness =
            fmax(lateness,
                 batcher_p99_ms(&plan.batcher, plan.rate, JUDGING_RUN, 2 * slo_ms) / slo_ms - 1);
        claim = fmax(claim, plan.rate / real - 1);
        total_claim += plan.rate / real - 1;
        for (int j = 0; j < RIVALS; j++)
            service_free(&services[j]);
    }
    printf("capacity: a plan's rate below an exhaustive search's, worst of %d\t%.1f%%\twithin "
           "5%%\t%s\n",
           CASES, 100 * loss, loss <= 0.05 && !isnan(total_claim) ? "met" : "missed");
    printf("capacity: a plan's rate above what it sustains on other random numbers, worst of "
           "%d\t%.1f%% (mean %.1f%%)\twithin 5%%\t%s\n",
           CASES, 100 * claim, 100 * total_claim / CASES, claim <= 0.05 ? "met" : "missed");
    fprintf(stderr,
            "%d of %d plans are within 5%% on both counts; at a plan's rate, the p99 is at most "
            "%.1f%% over the bound\n",
            close, CASES, 100 * lateness);
    traffic_free(&seen);
    traffic_free(&other);
    traffic_free(&fresh);
    return 0;
}
