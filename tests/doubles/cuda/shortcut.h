/* Lets the doubles get through work that is sized for a real GPU, if GPU_DOUBLE_LARGE_US is set.
 * Large work then takes that long, and is not repeated while its result is still in memory. */
#ifndef BATCHSWEEP_DOUBLES_SHORTCUT_H
#define BATCHSWEEP_DOUBLES_SHORTCUT_H

#include <stdbool.h>
#include <stdint.h>

/* Whether work of this many multiplications or bytes takes the shortcuts. If so, spends its time.
 */
bool shortcut_take(double operations);

/* Identifies a piece of work. Unused words stay 0. */
struct shortcut_key {
    uint64_t words[16];
};

/* Whether the last work that wrote memory had this key too. Other work calls shortcut_forget. */
bool shortcut_repeats(struct shortcut_key key);
void shortcut_forget(void);

#endif
