/* Profiles, and the reports that are made of them. docs/reports.md shows each. */
#ifndef OUTBOARD_REPORT_H
#define OUTBOARD_REPORT_H

#include <outboard/image.h>
#include <stdio.h>

typedef struct ob_profile ob_profile;
typedef struct ob_report ob_report;

/* Whether the file starts as a profile does. */
OB_API bool ob_profile_recognises(const char *path);

/* Reads the whole file. It needs no other: not the program, and not its sources. */
OB_API ob_status ob_profile_open(ob_profile **profile, const char *path, ob_error *error);
OB_API void ob_profile_free(ob_profile *profile);

/*
 * Makes a profile of a file that has the sampler's ring, or several, as docs/sampling.md describes.
 * `program` has to be what filled it. Modules' side files are looked for in `folders`, which ends
 * with NULL, then beside the program and in the current folder. `folders` and `notice` may be NULL.
 */
OB_API ob_status ob_profile_open_ring(ob_profile **profile, const char *path,
                                      const ob_image *program, const char *const *folders,
                                      ob_notice_fn *notice, void *context, ob_error *error);
OB_API ob_status ob_profile_save(const ob_profile *profile, const char *path, ob_error *error);

/* Gives a notice for each source file that has changed since the program was built or profiled. */
OB_API void ob_profile_check_sources(const ob_profile *profile, ob_notice_fn *notice,
                                     void *context);

typedef enum ob_view {
    OB_VIEW_TABLE,
    OB_VIEW_DIFF, /* the table, beside that of `baseline` */
    OB_VIEW_CALLGRAPH,
    OB_VIEW_SOURCE,   /* of `function`, or its assembly if the profile lacks that */
    OB_VIEW_ASSEMBLY, /* of `function`, among its lines */
    OB_VIEW_SUMMARY
} ob_view;

/* What tells the rows of a table apart. They combine. */
enum {
    OB_BY_SYMBOL = 1,
    OB_BY_IMAGE = 2,
    OB_BY_THREAD = 4,
    OB_BY_HART = 8,
    OB_BY_LINE = 16,
    OB_BY_ADDRESS = 32
};

/* Only text and JSON have views. The others hold all that the filters let by. */
typedef enum ob_format {
    OB_FORMAT_TEXT,
    OB_FORMAT_JSON,
    OB_FORMAT_HTML,
    OB_FORMAT_FOLDED,
    OB_FORMAT_PPROF,
    OB_FORMAT_GMON,
    OB_FORMAT_TRACE
} ob_format;

typedef struct ob_report_options {
    size_t size; /* of this struct, so that it can grow */

    ob_format format;
    ob_view view;
    unsigned by;                /* 0 for OB_BY_SYMBOL */
    const char *function;       /* a name or a shell pattern */
    const ob_profile *baseline; /* to compare with */
    const char *event;          /* NULL for the profile's first */

    /*
     * Filters. Each is NULL, or a NULL-terminated list of names or shell patterns. One that matches
     * nothing is an error.
     */
    const char *const *images, *const *threads, *const *harts;
    const char *const *focus;  /* keeps only these functions, and what they call */
    const char *const *ignore; /* drops the same */

    bool no_inline;     /* counts inlined code as part of the function that it is in */
    bool accumulated;   /* adds running sums to a table */
    uint64_t top;       /* the most rows to show; 0 for all */
    double min_percent; /* hides smaller rows */
} ob_report_options;

#define OB_REPORT_OPTIONS_INIT OB_INIT(ob_report_options)

/* The profiles, and the options' strings, must outlive the report. */
OB_API ob_status ob_report_open(ob_report **report, const ob_profile *profile,
                                const ob_report_options *options, ob_error *error);
OB_API void ob_report_free(ob_report *report);

OB_API ob_status ob_report_write(const ob_report *report, FILE *out, ob_error *error);
OB_API ob_status ob_report_save(const ob_report *report, const char *path, ob_error *error);

/* What the filters let by. In a comparison, samples count as the cycles that they stand for. */
typedef struct ob_report_totals {
    const char *event; /* belongs to the profile */
    uint64_t total, baseline;
} ob_report_totals;

OB_API ob_report_totals ob_report_describe(const ob_report *report);

#endif
