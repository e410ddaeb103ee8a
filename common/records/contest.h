/* Which of two curves of one row is faster, each at its recommended batch. Curves are swept at
 * different times and perhaps on different devices. Where that leaves their order in doubt, they
 * take turns on one device, and the turns of one stage are compared in pairs. */
#ifndef BATCHSWEEP_RECORDS_CONTEST_H
#define BATCHSWEEP_RECORDS_CONTEST_H

#include "common/records/recommend.h"

/* A curve's points and its recommendation, which must name a size. */
struct contender {
    const struct points *points;
    const struct recommendation *recommendation;
};

struct contest {
    double ratio; /* the first's throughput over the second's */
    bool tied;
    bool in_doubt; /* more turns could change the order by more than the tolerance */
};

struct contest contest_between(struct contender a, struct contender b);

#endif
