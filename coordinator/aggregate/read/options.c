#include "coordinator/aggregate/read/options.h"

void aggregate_options_free(struct aggregate_options *options) {
    strings_free(&options->model_columns);
    strings_free(&options->keys);
    strings_free(&options->more_keys);
    strings_free(&options->column_keys);
    strings_free(&options->report_on);
    filter_free(&options->filter);
}
