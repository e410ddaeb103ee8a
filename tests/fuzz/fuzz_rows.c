/* A point's stored `output_rows`, one number for each byte, as the output check judges them. */
#include <math.h>

#include "coordinator/analysis/outputs.h"
#include "tests/fuzz/fuzz.h"

static double number_of(uint8_t byte) {
    static const double odd[] = {NAN, 1e300, -1e300, -1, 0.5, 1e-300, 0x1p53, -65504};
    size_t first_odd = UINT8_MAX + 1 - COUNT_OF(odd);
    return byte < first_odd ? byte : odd[byte - first_odd];
}

/* Each half of the bytes is a point of one curve. */
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    struct curve *curve = record_new(&curve_type);
    curve->check_outputs = 1;
    struct point *points[] = {record_new(&point_type), record_new(&point_type)};
    curve->points = (struct points){.at = points, .count = COUNT_OF(points)};
    points[0]->batch = 2;
    points[1]->batch = 8;
    for (size_t i = 0; i < length; i++)
        vec_push(&points[i >= length / 2]->output_rows, number_of(bytes[i]));
    outputs_check(&curve, 1, NULL, false);
    int64_t status = points[1]->status, flags = points[1]->flags;
    fuzz_require((status == POINT_WRONG || flags & FLAG_UNCHECKED) == (*points[1]->message != '\0'),
                 "a point has a message if it is wrong or unchecked");
    curve->check_key = 0;
    outputs_check(&curve, 1, NULL, false);
    fuzz_require(points[1]->status == status && points[1]->flags == flags,
                 "a second check changes nothing");
    for (size_t i = 0; i < COUNT_OF(points); i++)
        record_free(&point_type, points[i]);
    record_free(&curve_type, curve);
    return 0;
}
