/* cmocka, with the headers that it expects before it and the assertions that it lacks. */
#ifndef BATCHSWEEP_TESTS_UNIT_H
#define BATCHSWEEP_TESTS_UNIT_H

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define UNIT_TEST(name) static void name(void **state __attribute__((unused)))

static inline void assert_near(double found, double expected, double tolerance) {
    if (!(fabs(found - expected) <= tolerance))
        fail_msg("%.12g is not within %g of %.12g", found, tolerance, expected);
}

static inline void assert_contains(const char *text, const char *part) {
    if (!strstr(text, part))
        fail_msg("\"%s\" lacks \"%s\"", text, part);
}

/* Frees the text. */
static inline void assert_made(char *text, const char *expected) {
    assert_string_equal(text, expected);
    free(text);
}

#endif
