/* A strategy's schema as the shape of a `measure` or `search` object, and that object as a choice.
 * Pointers are borrowed. */
#ifndef BATCHSWEEP_SPEC_STRATEGY_SHAPE_H
#define BATCHSWEEP_SPEC_STRATEGY_SHAPE_H

#include "common/spec/shape.h"

/* It points into itself, so it must not be copied. keys[0] is "strategy". */
struct strategy_shape {
    struct shape record, name, params[STRATEGY_MAX_PARAMS];
    struct key keys[1 + STRATEGY_MAX_PARAMS + 1];
    const char *words[2];
};

void strategy_shape_init(struct strategy_shape *shape, const struct strategy_schema *schema);

/* The strategy that an object names, or else the first to which its parameters belong. NULL and a
 * fault if there is none. */
const struct strategy_schema *strategy_shape_pick(strategy_list *list, const cJSON *object,
                                                  struct fault *fault);

/* A tidied object with its strategy's defaults. NULL gives the default strategy. */
struct strategy_choice strategy_shape_read(strategy_list *list, const cJSON *object);

#endif
