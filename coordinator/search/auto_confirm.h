/* Confirmation: sizes whose order is in doubt are measured again, in turns within one task, so that
 * they share a device and its drift. */
#ifndef BATCHSWEEP_SEARCH_AUTO_CONFIRM_H
#define BATCHSWEEP_SEARCH_AUTO_CONFIRM_H

#include "common/records/recommend.h"
#include "coordinator/search/auto_scan.h"

/* Asks for the round that has this stage and returns true, unless the order is clear. */
bool auto_confirm(struct search *search, const struct scan_result *scan,
                  const struct recommendation *recommendation, int64_t stage);

#endif
