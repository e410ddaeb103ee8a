/* Reasons to be careful with a decision. JSON lists each by its `word`.  */
#ifndef BATCHSWEEP_ANALYSIS_CAVEATS_H
#define BATCHSWEEP_ANALYSIS_CAVEATS_H

#include "coordinator/analysis/decision.h"

struct caveat {
    const char *word, *meaning;
    bool (*applies)(const struct decision *decision);
};

extern const struct caveat caveat_list[]; /* up to one without a word */

/* Whether the recommended point's outputs were not checked, for either reason. */
bool caveat_is_unchecked(const struct decision *decision);

/* The disclaimer at the end of every report. */
extern const char caveat_of_scope[];

#endif
