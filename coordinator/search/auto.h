/* The parts of the search `auto`. It climbs (auto_climb.c), then asks for one job at a time until
 * none of these has a doubt left: the order of close sizes (auto_confirm.c), the latency budget
 * (auto_budget.c), and whether the recommendation holds up (auto.c). */
#ifndef BATCHSWEEP_SEARCH_AUTO_H
#define BATCHSWEEP_SEARCH_AUTO_H

#include "common/records/recommend.h"
#include "coordinator/search/strategy.h"

/* Stored with each point. A size has at most one job in each stage. */
enum {
    STAGE_REFINE = 1, /* a size between two others, near the budget */
    STAGE_VERIFY,     /* enough samples for a p99 */
    STAGE_SUSTAIN,    /* the recommendation, sustained or in a fresh probe */
    STAGE_CONFIRM,    /* close sizes side by side; the later rounds follow on */
    CONFIRM_ROUNDS = 4,
    STAGE_COUNT = STAGE_CONFIRM + CONFIRM_ROUNDS
};

/* What is known of a curve once it has been climbed. */
struct survey {
    struct search *search;
    struct points climbed;             /* the climb's points that ran, ascending; borrowed */
    const struct point *first_failure; /* the failure that ended the climb, or NULL */
    struct goal habits;                /* the model's noise and warm-up */
    double noise_samples;              /* that the noise rests on */
    struct recommendation choice;      /* has percentiles only where there is a budget */
    size_t taken[STAGE_COUNT];         /* points in each stage */
    int64_t last_round; /* the stage of the latest confirmation; 0 before the first */
    bool round_failed;
};

/* Returns why the climb has ended, or asks for its next sizes and returns NULL. Fills in `climbed`
 * and `wall`. */
const char *auto_scan(struct survey *survey);

/* These update the habits: the noise with each point, and the warm-up, which costs more, from the
 * latest points of the climb whenever it is needed. */
void auto_note_noise(struct survey *survey, const struct point *point);
void auto_note_warmup(struct survey *survey);

/* The noise that comparisons allow for. It has a ceiling, beyond which precision is unaffordable.
 */
double auto_noise(const struct goal *habits);

/* Whether the point was left before it had warmed up, so that its figures are too low. */
bool auto_left_cold(const struct point *point);

/* Each asks for a job and returns true, or has nothing to ask. */
bool auto_confirm(struct survey *survey);
bool auto_meet_budget(struct survey *survey);

#endif
