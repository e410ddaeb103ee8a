/* Guesses whether a file in a command's arguments is read or written by the probe. A file that the
 * probe writes must not make its curves out of date. */
#ifndef BATCHSWEEP_SPEC_FILE_USE_H
#define BATCHSWEEP_SPEC_FILE_USE_H

enum file_use {
    FILE_INPUT,       /* nothing about it suggests an output */
    FILE_NAMED_INPUT, /* something does, but its flag or suffix is that of an input */
    FILE_DOUBTFUL,
    FILE_OUTPUT,
};

/* `flag` is the word before the path, which may be no flag at all. */
enum file_use file_use_guess(const char *flag, const char *path);

#endif
