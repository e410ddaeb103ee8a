/* What curves were measured with (driver, libraries, devices, threads, power limit), and how two
 * such setups differ. A difference there may be the cause of a difference in speed. */
#ifndef BATCHSWEEP_ANALYSIS_SETUP_H
#define BATCHSWEEP_ANALYSIS_SETUP_H

#include "coordinator/store/results.h"

/* Names of properties that callers treat apart. The others are "driver", "threads", "batchsweep"
 * and the names of libraries. */
#define SETUP_DEVICES "devices"
#define SETUP_POWER_LIMIT "power limit"

/* Properties, each with the values that were seen. Start from {0}. It owns copies of all its texts.
 * A property is only compared with the one of the same name and `scope`: pass the device class to
 * compare each class with itself, or "" to compare one class with another. */
struct setup {
    VEC(struct setup_property *) properties;
    struct map by_name;
};

/* An empty value adds nothing. */
void setup_add(struct setup *setup, const char *scope, const char *what, const char *value);
/* Adds the versions that the curve's probe reported, and the devices that measured its points. */
void setup_add_curve(struct setup *setup, const char *scope, const struct results *results,
                     const struct curve *curve);
void setup_free(struct setup *setup);

/* A text that is only equal for setups that differ in nothing but their devices. Free it. */
char *setup_key(const struct setup *setup);

/* `values` lists the first few values of each setup, starting with those that the other lacks. A
 * list is empty if that setup does not have the property. */
struct setup_difference {
    char *scope, *what, *values[2];
};

/* Start from {0}. It owns its texts. */
struct setup_differences {
    struct setup_difference *at;
    size_t count, capacity;
};

/* Appends each property with a value that only one setup has. A power limit that one of them does
 * not know is no difference. */
void setup_compare(const struct setup *first, const struct setup *second,
                   struct setup_differences *differences);
void setup_differences_free(struct setup_differences *differences);

#endif
