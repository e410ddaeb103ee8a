/* A shape describes the JSON values that a key accepts. It drives the checks, their messages and
 * the JSON Schema. Shapes and keys are static; every other pointer is borrowed. */
#ifndef BATCHSWEEP_SPEC_SHAPE_H
#define BATCHSWEEP_SPEC_SHAPE_H

#include "common/records/strategy.h"
#include "common/spec/fault.h"

enum shape_kind {
    SHAPE_NULL,
    SHAPE_BOOL,
    SHAPE_INTEGER, /* from min to max */
    SHAPE_NUMBER,  /* the same */
    SHAPE_TEXT,    /* empty only if min is 0 */
    SHAPE_WORD,    /* one of `words` */
    SHAPE_LIST,    /* min to max elements */
    SHAPE_MAP,     /* an object of at most max elements, under any names */
    SHAPE_RECORD,  /* an object of `keys` */
    SHAPE_OBJECT,  /* any object, left as it is */
    SHAPE_EITHER,  /* the first of `choices` that has the value's JSON type */
    SHAPE_MEASURE,
    SHAPE_SEARCH,
    SHAPE_MODEL, /* an object, checked later, when a message can name the model */
};

struct shape_kind_info {
    const char *noun;        /* for "must be NOUN" */
    int json_types;          /* cJSON's type bits */
    const char *schema_type; /* JSON Schema's `type`, or NULL */
};

extern const struct shape_kind_info shape_kinds[];

struct shape {
    enum shape_kind kind;
    double min, max;
    const struct shape *element;
    bool bare;                          /* a single value may stand for a list of one */
    bool literal;                       /* a text does not stand for it, as "8" does for 8 */
    const char *const *words;           /* up to NULL */
    const struct shape *const *choices; /* up to NULL */
    const struct key *keys;             /* up to one without a name */
    const struct key *more_keys;        /* the same, but none is required; or NULL */
};

struct key {
    const char *name;
    const struct shape *shape;
    const char *help;
    const char *fallback; /* the default, as JSON; NULL if there is none or `help` gives it */
    bool required;
    unsigned models; /* a bit for each model_kind that takes it; 0 for all */
    bool for_inputs; /* only for the kinds that have `takes_inputs` */
    bool for_canary; /* whether the user's canary takes it from the top level */
};

struct shape_check {
    const struct spec_strategies *strategies;
    struct fault *fault;
};

/* Checks a value and rewrites it in place in its standard form: numbers and booleans lose their
 * quotes, keys and words get the shape's letter case, a single value becomes a list, and a strategy
 * becomes an object. A message starts with the path from `name`, which may be NULL. */
bool shape_normalize(const struct shape *shape, cJSON *item, const char *name,
                     const struct shape_check *check);

/* The record's key of that name, in any letter case; NULL for none. */
const struct key *shape_find_key(const struct shape *record, const char *name);

/* Ends the fault's message with "did you mean …?", or else with the choices. Returns false. */
bool shape_suggest(struct fault *fault, const char *word, const char *const *choices, size_t count);

/* The shape of a `measure` or `search` object. It points into itself, so do not copy it. */
struct strategy_shape {
    struct shape record, name, params[STRATEGY_MAX_PARAMS];
    struct key keys[1 + STRATEGY_MAX_PARAMS + 1]; /* "strategy", then the parameters */
    const char *words[2];
};

void shape_of_strategy(struct strategy_shape *shape, const struct strategy_schema *schema);

/* Reads a normalized object, with its strategy's defaults. NULL gives the default strategy. */
struct strategy_choice shape_read_strategy(strategy_list *list, const cJSON *object);

#endif
