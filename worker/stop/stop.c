#include "worker/stop/strategy.h"

static const struct stop_strategy *const strategies[] = {&stop_num_steps, &stop_stable_window};

const struct strategy_schema *stop_schema_at(size_t index) {
    return index < COUNT_OF(strategies) ? &strategies[index]->schema : NULL;
}

size_t stop_decide(const struct strategy_choice *choice, const struct goal *goal,
                   struct point *point) {
    /* A schema is its strategy's first member. */
    const struct stop_strategy *strategy = (const struct stop_strategy *)choice->schema;
    return strategy->decide(choice->values, goal, point);
}
