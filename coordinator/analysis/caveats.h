/* Reasons to be careful with a decision. JSON lists each by its `word`.  */
#ifndef BATCHSWEEP_ANALYSIS_CAVEATS_H
#define BATCHSWEEP_ANALYSIS_CAVEATS_H

#include "coordinator/analysis/decision.h"

struct caveat {
    const char *word, *meaning;
    bool (*applies)(const struct decision *decision);
    /* If set, the cause in a decision to which it applies, or NULL. The caller frees it. */
    char *(*detail)(const struct decision *decision);
};

extern const struct caveat caveat_list[]; /* up to one without a word */

/* Its detail, or else its meaning. The caller frees it. */
char *caveat_explain(const struct caveat *caveat, const struct decision *decision);

/* The decision's details in one line, as in "limited: ...; unchecked: ...". The caller frees it. */
char *caveat_details(const struct decision *decision);

/* The disclaimer at the end of every report. */
const char *caveat_of_scope(const struct decisions *decisions);

/* The warning beside items/s under a latency budget, which a reader may take for a server's rate.
 */
extern const char caveat_of_queueing[];
bool caveat_of_queueing_applies(const struct decisions *decisions);

#endif
