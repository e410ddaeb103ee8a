/* What a reader should know before trusting a decision, each in a word. The entries are static. */
#ifndef BATCHSWEEP_ANALYSIS_CAVEATS_H
#define BATCHSWEEP_ANALYSIS_CAVEATS_H

#include "coordinator/analysis/decision.h"

struct caveat {
    const char *word, *meaning;
    bool (*applies)(const struct decision *decision);
};

/* NULL past the last. */
const struct caveat *caveat_at(size_t index);

bool caveat_is_unchecked(const struct decision *decision);

/* What every report says of its figures. */
extern const char caveat_of_scope[];

#endif
