/* Finds the files that a model is made of. Pointers are borrowed. */
#ifndef BATCHSWEEP_SPEC_SOURCES_H
#define BATCHSWEEP_SPEC_SOURCES_H

#include "common/spec/fault.h"
#include "common/spec/model.h"

struct sources {
    const char *folder;  /* paths are relative to it */
    bool is_spec_folder; /* else it is the current folder; for messages */
    bool among_several; /* of a pattern or a command line, so an unreadable model must fail alone */
    struct fault *fault;
};

bool sources_is_regular(const char *path);

/* Appends the files that match, relative to the folder unless the pattern is absolute. */
bool sources_match(const struct sources *sources, const cJSON *pattern, const char *key,
                   struct strings *paths);

/* Checks that the model's files exist, and lists them in its `files`. Adds to the object `identity`
 * what else identifies the model, such as a function's name or a command's other arguments. */
bool sources_read(const struct sources *sources, struct spec_model *model, cJSON *identity);

#endif
