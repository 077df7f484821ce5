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

/* Each arc is listed at both of its ends, in two rows side by side. This gives the first. */
static uint32_t arc_to(struct graph *graph, const struct tree *tree, const struct node *node)
{
    uint32_t caller = tree_node(tree, node->parent)->function;
    uint32_t row =
        table_intern(&graph->neighbours.table, &(struct neighbour){node->function, false, caller});
    table_intern(&graph->neighbours.table, &(struct neighbour){caller, true, node->function});
    return row;
}

static uint64_t cost_of(const struct tree *tree, uint32_t node)
{
    return tree_node(tree, node)->values[tree->event_count + tree->selection->event];
}

/* An arc that is on a stack twice counts once. */
static bool add_arcs(struct graph *graph, const struct tree *tree)
{
    uint32_t *arcs = calloc(tree->nodes.count, sizeof *arcs);
    for (uint32_t i = 1; arcs && i < tree->nodes.count; i++)
        if (tree_node(tree, i)->parent && cost_of(tree, i))
            arcs[i] = arc_to(graph, tree, tree_node(tree, i));
    bool good = arcs && !graph->neighbours.table.failed &&
                tree_drop_recursions(tree, arcs, graph->neighbours.count);
    for (uint32_t i = 1; good && i < tree->nodes.count; i++)
        if (arcs[i] && arcs[i] != NO_KEY) {
            graph->neighbours.at[arcs[i]].value += cost_of(tree, i);
            graph->neighbours.at[arcs[i] + 1].value += cost_of(tree, i);
        }
    free(arcs);
    qsort(graph->neighbours.at + 1, graph->neighbours.count - 1, sizeof(struct neighbour),
          by_place);
    for (uint32_t i = graph->neighbours.count; i-- > 1;)
        graph->first[graph->neighbours.at[i].function] = i;
    return good;
}

static bool build(struct graph *graph, const ob_report *report, const struct tree *tree)
{
    uint32_t count = graph->selection->profile->functions.count;
    graph->sums = tree_by_function(tree);
    graph->order = calloc(count, sizeof *graph->order);
    graph->first = calloc(count, sizeof *graph->first);
    if (!graph->sums || !graph->order || !graph->first ||
        !table_open(&graph->neighbours.table, sizeof(struct neighbour),
                    offsetof(struct neighbour, unused)) ||
        !add_arcs(graph, tree))
        return false;
    for (uint32_t i = 0; i < count; i++)
        graph->order[i] = i;
    qsort_r(graph->order, count, sizeof *graph->order, by_total, graph);
    for (uint64_t value;
         graph->shown < count && (value = total_of(graph, graph->order[graph->shown])) &&
         row_is_shown(report, graph->shown, value, selection_total(graph->selection));)
        graph->shown++;
    return true;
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
    ob_status status = tree_grow(&tree, &report->chosen, error);
    if (status == OB_OK && !build(&graph, report, &tree))
        status = OUT_OF_MEMORY(error);
    if (status == OB_OK && wants_json(report))
        status = json_print(graph_json(&graph), out, error);
    else if (status == OB_OK)
        print_graph(&graph, out);
    tree_close(&tree);
    table_close(&graph.neighbours.table);
    free(graph.sums);
    free(graph.order);
    free(graph.first);
    return status;
}
