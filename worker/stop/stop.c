#include "worker/stop/stop.h"

#include "worker/stop/strategy.h"

static const struct stop_strategy *const strategies[] = {&stop_auto, &stop_num_steps,
                                                         &stop_stable_window};

const struct strategy_schema *stop_schema_at(size_t index) {
    return index < COUNT_OF(strategies) ? &strategies[index]->schema : NULL;
}

size_t stop_decide(const struct strategy_choice *choice, const struct goal *goal,
                   struct point *point) {
    /* The other strategies have fixed lengths, so only `auto` can meet a minimum. */
    if (choice->schema != &stop_auto.schema && (goal->min_samples > 0 || goal->min_seconds > 0)) {
        double values[STRATEGY_MAX_PARAMS];
        for (size_t i = 0; i < STRATEGY_MAX_PARAMS; i++)
            values[i] = stop_auto.schema.params[i].fallback;
        return stop_auto.decide(values, goal, point);
    }
    /* A schema is its strategy's first member. */
    const struct stop_strategy *strategy = (const void *)choice->schema;
    return strategy->decide(choice->values, goal, point);
}
