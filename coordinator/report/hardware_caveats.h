/* Reasons why a ratio between two classes may not be the hardware's doing. */
#ifndef BATCHSWEEP_REPORT_HARDWARE_CAVEATS_H
#define BATCHSWEEP_REPORT_HARDWARE_CAVEATS_H

#include "coordinator/report/hardware.h"

struct hardware_caveat {
    const char *word;
    /* Adds an explanation if the caveat applies. Both scores have a winner. */
    void (*explain)(const struct score *own, const struct score *reference, struct text *text);
};

extern const struct hardware_caveat hardware_caveats[]; /* up to one without a word */

#endif
