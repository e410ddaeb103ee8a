/* The exit statuses, and an error to which each caller can add context. */
#ifndef BATCHSWEEP_UTIL_ERROR_H
#define BATCHSWEEP_UTIL_ERROR_H

#include <stdbool.h>
#include <stddef.h>

#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))

enum status {
    STATUS_DONE = 0,
    STATUS_BAD_INPUT = 2,
    STATUS_FINDING = 3,
    STATUS_CANNOT_WRITE = 74,
    STATUS_STOPPED = 75,
};

/* Start from {0}. */
struct error {
    enum status status;
    char message[8192];
};

/* Records an error, unless one is already recorded. */
void error_record(struct error *error, enum status status, const char *format, ...) PRINTF_LIKE(3);

/* Puts "context: " before the message. */
void error_prefix(struct error *error, const char *format, ...) PRINTF_LIKE(2);

/* Adds to the end of the message. */
void error_append(struct error *error, const char *format, ...) PRINTF_LIKE(2);

static inline bool error_false(void) {
    return false;
}

/* Each yields false, for `return error_set(...)`. They are macros so that analysers see that. */
#define error_set(error, ...) (error_record(error, STATUS_BAD_INPUT, __VA_ARGS__), error_false())
#define error_set_write(error, ...)                                                                \
    (error_record(error, STATUS_CANNOT_WRITE, __VA_ARGS__), error_false())
#define error_wrap(error, ...) (error_prefix(error, __VA_ARGS__), error_false())

#endif
