/* The precisions that a spec may ask for or a probe may report. The entries are static. */
#ifndef BATCHSWEEP_RECORDS_DTYPE_H
#define BATCHSWEEP_RECORDS_DTYPE_H

struct dtype {
    const char *name;
    int rank;          /* lower is more precise, and so the better reference for the output check */
    double tolerance;  /* the relative error that a correct model may show */
    double resolution; /* outputs that differ by this share of their size may round alike */
};

/* The names that a spec accepts, up to NULL. */
extern const char *const dtype_names[];

/* A curve's precision, from the name that its probe reported or, if that is unknown, the one that
 * the spec asked for. A suffix is ignored, as in "fp8_e4m3". If both are "" it is fp32. If neither
 * is known it has fp32's tolerance and ranks last. */
const struct dtype *dtype_of_curve(const char *reported, const char *asked);

#endif
