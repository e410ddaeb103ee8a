/* What every command says of a curve that generates text. Its item is a request, so its throughput
 * is in requests a second, and that times its new tokens is what people compare. JSON keeps both,
 * and text shows the tokens. */
#ifndef BATCHSWEEP_ANALYSIS_GENERATION_H
#define BATCHSWEEP_ANALYSIS_GENERATION_H

#include "common/records/records.h"

/* As in "512+128 tokens". The caller frees it. */
char *generation_name(struct lengths lengths);

/* Adds `prompt_tokens` and `new_tokens` to a JSON row, if the curve generates. */
void generation_put_lengths(cJSON *row, struct lengths lengths);

/* For a row of a table that may mix both kinds of curve. If this one generates, its `label` gets
 * the short name of its lengths, and the rates under the keys, up to NULL, become tokens. */
void generation_show_tokens(cJSON *row, const struct curve *curve, const char *const *keys);

/* What the rates of such rows count, for a title: "Items", "Tokens" or "Items or tokens". In the
 * last case it gives each row a `unit`. */
const char *generation_name_units(cJSON *rows);

#endif
