/* Sums along stacks: the tree of calls between functions, and what each call costs. */
#include "profile/report/report.h"

enum { MAX_NODES = 1 << 21 };

static uint32_t descend(struct tree *tree, uint32_t node, const struct frame *frame)
{
    if (frame->outer)
        node = descend(tree, node, frame_outside(tree->selection->profile, frame));
    return table_intern(&tree->nodes, &(struct node){node, frame->function});
}

static uint32_t node_of_stack(struct tree *tree, stack_id id)
{
    const struct stack *stack = &tree->selection->profile->stacks.at[id];
    if (id && !tree->by_stack[id])
        tree->by_stack[id] = descend(tree, node_of_stack(tree, stack->caller),
                                     frame_shown(tree->selection, stack->site));
    return tree->by_stack[id];
}

uint32_t tree_node_of(struct tree *tree, const struct count *count)
{
    return descend(tree, node_of_stack(tree, count->stack),
                   frame_shown(tree->selection, count->location));
}

static void add_values(uint64_t *sums, const uint64_t *values, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        sums[i] += values[i];
}

ob_status tree_grow(struct tree *tree, const struct selection *selection, ob_error *error)
{
    unsigned events = profile_event_count(selection->profile);
    *tree = (struct tree){selection, events};
    tree->by_stack = calloc(selection->profile->stacks.count, sizeof *tree->by_stack);
    if (!tree->by_stack ||
        !table_open(&tree->nodes, sizeof(struct node) + 2 * events * sizeof(uint64_t),
                    sizeof(struct node)))
        return OUT_OF_MEMORY(error);
    FOR_COUNTS (count, selection) {
        struct node *node = tree_node(tree, tree_node_of(tree, count));
        if (tree->nodes.count - 1 > MAX_NODES)
            return FAIL(
                error, OB_ERROR_FIT,
                "%s has more chains of calls than the limit of %s; try --no-inline or --focus",
                selection->profile->path, grouped(MAX_NODES).text);
        add_values(node->values, count->values, events);
        add_values(node->values + events, count->values, events);
    }
    for (uint32_t i = tree->nodes.count; i-- > 1;) {
        const struct node *node = tree_node(tree, i);
        add_values(tree_node(tree, node->parent)->values + events, node->values + events, events);
    }
    return tree->nodes.failed ? OUT_OF_MEMORY(error) : OB_OK;
}

void tree_close(struct tree *tree)
{
    table_close(&tree->nodes);
    free(tree->by_stack);
}

/* Goes through the tree depth first, keeping count of the keys on the way to each node. */
bool tree_drop_recursions(const struct tree *tree, uint32_t *keys, uint32_t key_count)
{
    struct visit {
        uint32_t child, sibling, key;
    } *visits = calloc(tree->nodes.count, sizeof *visits);
    uint32_t *open = calloc(key_count, sizeof *open);
    bool good = visits && open;
    for (uint32_t i = 1; good && i < tree->nodes.count; i++) {
        struct visit *parent = &visits[tree_node(tree, i)->parent];
        visits[i] = (struct visit){0, parent->child, keys[i]};
        parent->child = i;
    }
    for (uint32_t at = 0; good && (at || visits[0].child);) {
        uint32_t next = visits[at].child;
        if (next) {
            visits[at].child = visits[next].sibling;
            keys[next] = open[visits[next].key]++ ? NO_KEY : keys[next];
        } else {
            open[visits[at].key]--;
        }
        at = next ? next : tree_node(tree, at)->parent;
    }
    free(visits);
    free(open);
    return good;
}

uint64_t *tree_by_function(const struct tree *tree)
{
    unsigned events = tree->event_count;
    uint32_t function_count = tree->selection->profile->functions.count;
    uint32_t *keys = calloc(tree->nodes.count, sizeof *keys);
    for (uint32_t i = 1; keys && i < tree->nodes.count; i++)
        keys[i] = tree_node(tree, i)->function;
    uint64_t *sums = keys && tree_drop_recursions(tree, keys, function_count)
                         ? calloc(function_count, 2 * events * sizeof *sums)
                         : NULL;
    for (uint32_t i = 1; sums && i < tree->nodes.count; i++) {
        const struct node *node = tree_node(tree, i);
        add_values(sums + (size_t)node->function * 2 * events, node->values,
                   keys[i] == NO_KEY ? events : 2 * events);
    }
    free(keys);
    return sums;
}

static bool repeats_its_site(const ob_profile *profile, const struct stack *stack)
{
    stack_id outer = stack->caller;
    while (outer && profile->stacks.at[outer].site != stack->site)
        outer = profile->stacks.at[outer].caller;
    return outer;
}

uint64_t *costs_by_location(const struct selection *selection)
{
    const ob_profile *profile = selection->profile;
    size_t events = profile_event_count(profile);
    uint64_t *costs = calloc(profile->locations.count, 2 * events * sizeof *costs);
    uint64_t *inside = calloc(profile->stacks.count, events * sizeof *inside);
    if (!costs || !inside) {
        free(costs);
        free(inside);
        return NULL;
    }
    FOR_COUNTS (count, selection) {
        add_values(costs + count->location * 2 * events, count->values, events);
        add_values(inside + count->stack * events, count->values, events);
    }
    for (stack_id i = profile->stacks.count; i-- > 1;) {
        const struct stack *stack = &profile->stacks.at[i];
        add_values(inside + stack->caller * events, inside + i * events, events);
        if (!repeats_its_site(profile, stack))
            add_values(costs + (stack->site * 2 + 1) * events, inside + i * events, events);
    }
    free(inside);
    return costs;
}
