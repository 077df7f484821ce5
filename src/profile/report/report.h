/* What reports share. Each view or format has a writer, which prints a selection of counts. */
#ifndef PROFILE_REPORT_REPORT_H
#define PROFILE_REPORT_REPORT_H

#include "base/error.h"
#include "base/text.h"
#include "profile/profile.h"
#include <inttypes.h>
#include <jansson.h>
#include <outboard/report.h>
#include <stdlib.h>

/* The counts of a profile that pass the filters. */
struct selection {
    const ob_profile *profile;
    unsigned event;
    bool inlines;
    uint32_t *counts; /* their rows */
    size_t count;
    uint64_t totals[MAX_EVENTS], unfiltered;
    bool *standalone; /* by function: it has code of its own, and is not only inlined */
    int name_width;   /* of the columns of images and threads */
};

struct ob_report {
    ob_report_options options;
    struct selection chosen, baseline;
    bool *annotated; /* by function */
};

#define FOR_COUNTS(item, selection)                                                       \
    for (const uint32_t *row_ = (selection)->counts, *end_ = row_ + (selection)->count;   \
         row_ < end_; row_++)                                                             \
        for (const struct count *item = profile_count((selection)->profile, *row_); item; \
             item = NULL)

/* ---- selection.c ---- */

/* It has to be closed even after a failure. */
ob_status selection_open(struct selection *selection, const ob_profile *profile, const char *event,
                         const ob_report_options *options, ob_error *error);
void selection_close(struct selection *selection);

/* Sets a flag for each function that the pattern names. It is an error if there is none. */
ob_status mark_functions(bool *marks, const ob_profile *profile, const char *pattern,
                         ob_error *error);

/* The innermost frame that reports show for a location. Its `outer` leads to the others. */
const struct frame *frame_shown(const struct selection *selection, location_id location);

static inline const struct frame *frame_outside(const ob_profile *profile,
                                                const struct frame *frame)
{
    return frame->outer ? &profile->frames.at[frame->outer] : NULL;
}

/* The function whose code a location is in, whatever has been inlined there. */
static inline uint32_t outermost_function(const ob_profile *profile, location_id location)
{
    const struct frame *frame = &profile->frames.at[profile->locations.at[location].frame];
    while (frame->outer)
        frame = frame_outside(profile, frame);
    return frame->function;
}

static inline uint64_t selection_total(const struct selection *selection)
{
    return selection->totals[selection->event];
}

/* ---- words.c ---- */

const char *event_name(const ob_profile *profile, unsigned event);
int event_named(const ob_profile *profile, const char *name); /* -1 if there is none */
const char *function_name(const ob_profile *profile, uint32_t function);
const char *image_name(const ob_profile *profile, uint32_t image);
const char *thread_name(const ob_profile *profile, thread_id thread);
const char *source_path(const ob_profile *profile, uint32_t source);
const char *span_name(const ob_profile *profile, const struct lane *lane, uint32_t label);
struct short_text lane_name(const struct lane *lane);

/* Every lane's number, as a timeline shows them from the top. From malloc. */
uint32_t *lanes_in_order(const ob_profile *profile);

/* " (inlined)", or nothing. */
const char *inlined_mark(const struct selection *selection, uint32_t function);

/* Whether samples were taken, and the event is those. */
bool counts_samples(const struct selection *selection);

double percent_of(uint64_t part, uint64_t whole);

/* For counts up to `most`, with the blanks that follow them. */
int column_width(uint64_t most, const char *title);

/* As in opreport, unless the name of an image or a thread needs more. */
int name_width(const ob_profile *profile);

/* Whether the `rank`th row, from 0, passes --top and --min-percent. */
bool row_is_shown(const ob_report *report, size_t rank, uint64_t value, uint64_t whole);

/* The lines that every report starts with. */
void print_heading(const struct selection *selection, FILE *out);

/* ---- json.c ---- */

/* The keys that every report starts with. */
json_t *json_heading(const struct selection *selection);

json_t *json_text(const char *text); /* null for "" */
json_t *json_count(uint64_t count);
json_t *json_address(uint64_t address);
json_t *json_function(const struct selection *selection, uint32_t function);

/* Takes the object, prints it and frees it. */
ob_status json_print(json_t *object, FILE *out, ob_error *error);

/* ---- tree.c ---- */

/* A function, as reached by one chain of calls. Node 0 is the root. */
struct node {
    uint32_t parent, function;
    uint64_t values[]; /* its own for each event, and then with all that it calls */
};

struct tree {
    const struct selection *selection;
    unsigned event_count;
    struct table nodes;
    uint32_t *by_stack;
};

/* It has to be closed even after a failure. */
ob_status tree_grow(struct tree *tree, const struct selection *selection, ob_error *error);
void tree_close(struct tree *tree);

/* The node that a count of the selection went to. */
uint32_t tree_node_of(struct tree *tree, const struct count *count);

static inline struct node *tree_node(const struct tree *tree, uint32_t index)
{
    return table_row(&tree->nodes, index);
}

#define NO_KEY UINT32_MAX

/* Each node has a key below `key_count`. It becomes NO_KEY if one of its callers has the same. */
bool tree_drop_recursions(const struct tree *tree, uint32_t *keys, uint32_t key_count);

/* Values as a node has them, for each function in turn. A recursion counts once. From malloc. */
uint64_t *tree_by_function(const struct tree *tree);

/* For each location, its own values and then those of the calls that it makes. From malloc. */
uint64_t *costs_by_location(const struct selection *selection);

/* ---- table.c ---- */

struct row {
    uint32_t hart, thread, image, function, source, line;
    location_id location;
    uint32_t unused;
    uint64_t value;
};

typedef TABLE(struct row) row_table;

/* Largest first. The table has to be closed even after a failure. */
bool rows_gather(row_table *rows, const struct selection *selection, unsigned by);

/* The columns that follow the numbers. With a NULL row, their titles. */
void row_print(const struct selection *selection, const struct row *row, unsigned by, FILE *out);
json_t *row_json(const struct selection *selection, const struct row *row, unsigned by);

/* ---- listing.c ---- */

struct assembler_text {
    char text[200];
};

/* Disassembles, if the plug-in is there. It keeps LLVM's state for one image at a time. */
struct lister {
    const ob_profile *profile;
    const struct disassembler *disassembler;
    void *state;
    uint32_t image;
};

void lister_open(struct lister *lister, const ob_profile *profile);
void lister_close(struct lister *lister);
struct assembler_text lister_text(struct lister *lister, const struct location *location);

/* Every location's number, by image and address. From malloc. */
location_id *locations_in_order(const ob_profile *profile);

/* ---- lines.c ---- */

/* The lines that a function has in one file. */
struct extent {
    uint32_t function, source;
    uint32_t first, last;
};

typedef TABLE(struct extent) extent_table;

/* For the marked functions, in files that the profile holds. Close it even after a failure. */
bool extents_gather(extent_table *extents, const ob_profile *profile, const bool *marks);

/* The start of a line, which ends at a newline; NULL if the profile does not have it. */
const char *source_line(const ob_profile *profile, uint32_t source, uint32_t line);
const char *next_line(const char *line);
int line_length(const char *line); /* of as much as is shown */

/* ---- Writers ---- */

typedef ob_status report_writer(const ob_report *report, FILE *out, ob_error *error);

report_writer write_table, write_diff, write_callgraph, write_annotation, write_summary;
report_writer write_page, write_folded, write_pprof, write_gmon, write_trace;

static inline bool wants_json(const ob_report *report)
{
    return report->options.format == OB_FORMAT_JSON;
}

/* A count in a comparison, where samples stand for cycles. */
uint64_t comparable(const struct selection *selection, uint64_t value);

#endif
