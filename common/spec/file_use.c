#include "common/spec/file_use.h"

#include "common/util/text.h"

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

static bool ends_in_any(const char *path, const char *const *suffixes) {
    while (*suffixes && !text_ends_with(path, *suffixes))
        suffixes++;
    return *suffixes != NULL;
}

static bool contains_any(const char *flag, const char *const *parts) {
    while (*parts && !strcasestr(flag, *parts))
        parts++;
    return *parts != NULL;
}

enum file_use file_use_guess(const char *flag, const char *path) {
    flag = *flag == '-' ? flag : "";
    if (text_equal(flag, "-o") || ends_in_any(path, LIST(".log", ".out", ".err", ".pid")))
        return FILE_OUTPUT;
    /* Stored curves' hashes depend on exactly which files pass this test. */
    if (!contains_any(flag, LIST("log", "out", "trace", "state")) &&
        !ends_in_any(path, LIST(".txt", ".jsonl", ".csv")))
        return FILE_INPUT;
    if (contains_any(flag, LIST("-log-", "_log_", "-logfile", "-out", "_out", "save", "dump")) ||
        ends_in_any(flag, LIST("-log", "_log", "-log=", "_log=")))
        return FILE_OUTPUT;
    bool is_input =
        contains_any(flag, LIST("dict", "weight", "model", "checkpoint", "prompt", "input", "data",
                                "vocab", "label", "config")) ||
        ends_in_any(path, LIST(".pt", ".pth", ".ckpt", ".safetensors", ".gguf", ".onnx"));
    return is_input ? FILE_NAMED_INPUT : FILE_DOUBTFUL;
}
