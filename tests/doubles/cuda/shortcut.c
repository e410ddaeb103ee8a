#include "tests/doubles/cuda/shortcut.h"

#include <string.h>
#include <time.h>

#include "tests/doubles/cuda/machine.h"

static const double LARGE_OPERATIONS = 0x1p28;

static struct shortcut_key last;

bool shortcut_take(double operations) {
    long long us = operations < LARGE_OPERATIONS ? 0 : machine_number("LARGE_US", 0);
    if (!us)
        return false;
    us += machine_trouble("LARGE_EXTRA_US", machine_gpu(machine_ordinal()));
    nanosleep(&(struct timespec){us / 1000000, us % 1000000 * 1000}, NULL);
    return true;
}

bool shortcut_repeats(struct shortcut_key key) {
    bool same = memcmp(key.words, last.words, sizeof key.words) == 0;
    last = key;
    return same;
}

void shortcut_forget(void) {
    last = (struct shortcut_key){0};
}
