/* What a JSON value may look like, as data. One description drives the checks, the tidying, the
 * messages and the JSON Schema. Shapes and keys are static; every other pointer is borrowed. */
#ifndef BATCHSWEEP_SPEC_SHAPE_H
#define BATCHSWEEP_SPEC_SHAPE_H

#include "common/spec/fault.h"
#include "common/spec/spec.h"

enum shape_kind {
    SHAPE_NULL,
    SHAPE_BOOL,
    SHAPE_INTEGER, /* from least to most */
    SHAPE_NUMBER,  /* the same */
    SHAPE_TEXT,    /* empty only if least is 0 */
    SHAPE_WORD,    /* one of `words` */
    SHAPE_LIST,    /* least to most elements */
    SHAPE_MAP,     /* an object of at most `most` elements, under any names */
    SHAPE_RECORD,  /* an object of `keys` */
    SHAPE_OBJECT,  /* any object, left as it is */
    SHAPE_EITHER,  /* the first of `choices` that has the value's JSON type */
    SHAPE_MEASURE,
    SHAPE_SEARCH,
    SHAPE_MODEL, /* an object, checked later, when a message can name the model */
};

struct shape {
    enum shape_kind kind;
    double min, max;
    const struct shape *element;
    bool bare;                          /* a lone element stands for a list of one */
    const char *const *words;           /* up to NULL */
    const struct shape *const *choices; /* up to NULL */
    const struct key *keys;             /* up to one without a name */
    const struct key *more_keys;        /* the same, or NULL */
};

struct key {
    const char *name;
    const struct shape *shape;
    const char *help;
    const char *fallback; /* as JSON; NULL if there is none, or the help explains it */
    bool required;
    unsigned models; /* a bit for each model_kind that takes it; 0 for all */
    bool for_canary; /* whether the user's canary takes it from the top level */
};

struct shape_check {
    const struct spec_strategies *strategies;
    struct fault *fault;
};

/* Checks a value and brings it into its one spelling, in place: numbers and truths out of their
 * quotes, keys and words in the shape's letter case, a list where one may be, and a strategy as an
 * object that names it. A message starts with the path from `name`, which may be NULL. */
bool shape_normalize(const struct shape *shape, cJSON *item, const char *name,
                     const struct shape_check *check);

/* The record's key of that name, in any letter case; NULL for none. */
const struct key *shape_find_key(const struct shape *record, const char *name);

/* "did you mean …?", or else the choices. The caller frees it. */
char *shape_suggest(const char *word, const char *const *choices, size_t count);

#endif
