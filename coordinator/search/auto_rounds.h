/* The rounds of the search `auto`: tasks that visit sizes again, to learn how the speed drifts and
 * to rank sizes in turns on one device. */
#ifndef BATCHSWEEP_SEARCH_AUTO_ROUNDS_H
#define BATCHSWEEP_SEARCH_AUTO_ROUNDS_H

#include "common/records/recommend.h"
#include "coordinator/search/auto_scan.h"

/* Asks for a spot check, if one is due at this point of an unfinished scan. */
void auto_rounds_during_scan(struct search *search, const struct scan_result *scan);

/* Asks for the round that has this stage and returns true, unless none is due. */
bool auto_rounds_after_scan(struct search *search, const struct scan_result *scan,
                            const struct recommendation *recommendation, int64_t stage);

/* Asks for the size's turn against the other curves of its row. */
void auto_rounds_ask_turn(struct search *search, const struct scan_result *scan,
                          const struct batch_stats *size);

#endif
