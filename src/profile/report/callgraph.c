/* Each function between its callers and its callees, as `opreport --callgraph` lays them out. */
#include "profile/report/report.h"

/* What one end of an arc knows of the other. */
struct neighbour {
    uint32_t function, is_callee, other, unused;
    uint64_t value;
};

struct graph {
    const struct selection *selection;
    uint64_t *sums;  /* as tree_by_function gives them */
    uint32_t *order; /* of the functions that are shown */
    size_t shown;
    TABLE(struct neighbour) neighbours;
    uint32_t *first; /* of each function's neighbours */
};

static uint64_t self_of(const struct graph *graph, uint32_t function)
{
    size_t events = profile_event_count(graph->selection->profile);
    return graph->sums[function * 2 * events + graph->selection->event];
}

static uint64_t total_of(const struct graph *graph, uint32_t function)
{
    size_t events = profile_event_count(graph->selection->profile);
    return graph->sums[(function * 2 + 1) * events + graph->selection->event];
}

static int by_total(const void *left, const void *right, void *graph)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    if (total_of(graph, a) != total_of(graph, b))
        return total_of(graph, a) > total_of(graph, b) ? -1 : 1;
    return (a > b) - (a < b);
}

/* Callers come first, and the largest of either kind stands next to the function. */
static int by_place(const void *left, const void *right)
{
    const struct neighbour *a = left, *b = right;
    if (a->function != b->function)
        return a->function < b->function ? -1 : 1;
    if (a->is_callee != b->is_callee)
        return a->is_callee ? 1 : -1;
    if (a->value != b->value)
        return (a->value > b->value) == a->is_callee ? -1 : 1;
    return (a->other > b->other) - (a->other < b->other);
}

/* Whether a node's arc is already further up its stack, and so has been counted. */
static bool repeats(const struct tree *tree, const struct node *node)
{
    const struct node *parent = tree_node(tree, node->parent);
    for (const struct node *at = parent; at->parent; at = tree_node(tree, at->parent))
        if (at->function == node->function &&
            tree_node(tree, at->parent)->function == parent->function)
            return true;
    return false;
}

static void add_arcs(struct graph *graph, const struct tree *tree)
{
    for (uint32_t i = 1; i < tree->nodes.count; i++) {
        const struct node *node = tree_node(tree, i);
        uint32_t caller = tree_node(tree, node->parent)->function;
        uint64_t value = node->values[tree->event_count + graph->selection->event];
        if (!node->parent || !value || repeats(tree, node))
            continue;
        const struct neighbour ends[] = {{node->function, false, caller},
                                         {caller, true, node->function}};
        for (size_t n = 0; n < COUNT_OF(ends); n++) {
            uint32_t row = table_intern(&graph->neighbours.table, &ends[n]);
            graph->neighbours.at[row].value += value;
        }
    }
    qsort(graph->neighbours.at + 1, graph->neighbours.count - 1, sizeof(struct neighbour),
          by_place);
    for (uint32_t i = graph->neighbours.count; i-- > 1;)
        graph->first[graph->neighbours.at[i].function] = i;
}

static bool build(struct graph *graph, const ob_report *report, const struct tree *tree)
{
    uint32_t count = graph->selection->profile->functions.count;
    graph->sums = tree_by_function(tree);
    graph->order = calloc(count, sizeof *graph->order);
    graph->first = calloc(count, sizeof *graph->first);
    if (!graph->sums || !graph->order || !graph->first ||
        !table_open(&graph->neighbours.table, sizeof(struct neighbour),
                    offsetof(struct neighbour, unused)))
        return false;
    add_arcs(graph, tree);
    for (uint32_t i = 0; i < count; i++)
        graph->order[i] = i;
    qsort_r(graph->order, count, sizeof *graph->order, by_total, graph);
    for (uint64_t value;
         graph->shown < count && (value = total_of(graph, graph->order[graph->shown])) &&
         row_is_shown(report, graph->shown, value, selection_total(graph->selection));)
        graph->shown++;
    return !graph->neighbours.table.failed;
}

#define FOR_NEIGHBOURS(at, graph, index)                                                     \
    for (const struct neighbour *at = (graph)->neighbours.at + (graph)->first[index];        \
         (graph)->first[index] && at < (graph)->neighbours.at + (graph)->neighbours.count && \
         at->function == (index);                                                            \
         at++)

static void print_line(const struct graph *graph, bool indented, uint64_t value, uint64_t whole,
                       uint32_t function, const char *mark, FILE *out)
{
    const struct selection *selection = graph->selection;
    const ob_profile *profile = selection->profile;
    int width = column_width(selection_total(selection), event_name(profile, selection->event));
    fprintf(out, "%s%-*" PRIu64 "%-9.4f%-*s %s%s\n", indented ? "  " : "", width, value,
            percent_of(value, whole), selection->name_width,
            image_name(profile, profile->functions.at[function].image),
            function_name(profile, function), mark ? mark : inlined_mark(selection, function));
}

static void print_graph(const struct graph *graph, FILE *out)
{
    static const char rule[] =
        "-------------------------------------------------------------------------------\n";
    const struct selection *selection = graph->selection;
    const char *event = event_name(selection->profile, selection->event);
    print_heading(selection, out);
    fprintf(out, "%-*s%-9s", column_width(selection_total(selection), event), event, "%");
    row_print(selection, NULL, OB_BY_IMAGE | OB_BY_SYMBOL, out);
    for (size_t i = 0; i < graph->shown; i++) {
        uint32_t function = graph->order[i];
        uint64_t total = total_of(graph, function);
        fputs(rule, out);
        FOR_NEIGHBOURS (at, graph, function)
            if (!at->is_callee)
                print_line(graph, true, at->value, total, at->other, NULL, out);
        print_line(graph, false, total, selection_total(selection), function, NULL, out);
        print_line(graph, true, self_of(graph, function), total, function, " [self]", out);
        FOR_NEIGHBOURS (at, graph, function)
            if (at->is_callee)
                print_line(graph, true, at->value, total, at->other, NULL, out);
    }
    fputs(rule, out);
}

static json_t *graph_json(const struct graph *graph)
{
    json_t *object = json_heading(graph->selection), *list = json_array();
    for (size_t i = 0; i < graph->shown; i++) {
        uint32_t function = graph->order[i];
        json_t *item = json_function(graph->selection, function);
        json_t *callers = json_array(), *callees = json_array();
        FOR_NEIGHBOURS (at, graph, function) {
            json_t *arc = json_function(graph->selection, at->other);
            json_object_set_new(arc, "count", json_count(at->value));
            json_array_insert_new(at->is_callee ? callees : callers,
                                  at->is_callee ? json_array_size(callees) : 0, arc);
        }
        json_object_update_new(item, json_pack("{s:o, s:o, s:o, s:o}", "self",
                                               json_count(self_of(graph, function)), "total",
                                               json_count(total_of(graph, function)), "callers",
                                               callers, "callees", callees));
        json_array_append_new(list, item);
    }
    json_object_set_new(object, "functions", list);
    return object;
}

ob_status write_callgraph(const ob_report *report, FILE *out, ob_error *error)
{
    struct tree tree;
    struct graph graph = {&report->chosen};
    ob_status status = OB_OK;
    if (!tree_grow(&tree, &report->chosen) || !build(&graph, report, &tree))
        status = OUT_OF_MEMORY(error);
    else if (wants_json(report))
        status = json_print(graph_json(&graph), out, error);
    else
        print_graph(&graph, out);
    tree_close(&tree);
    table_close(&graph.neighbours.table);
    free(graph.sums);
    free(graph.order);
    free(graph.first);
    return status;
}
