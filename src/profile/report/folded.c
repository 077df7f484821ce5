/* Folded stacks, as flame-graph tools take them: "thread;main;module.obm`filter 1234". */
#include "profile/report/report.h"

struct fold {
    thread_id thread;
    uint32_t node;
    uint64_t value;
};

static void print_name(const char *name, FILE *out)
{
    for (; *name; name++)
        fputc_unlocked(*name == ';' ? ':' : *name, out);
}

static void print_path(const struct tree *tree, const struct node *node, FILE *out)
{
    const ob_profile *profile = tree->selection->profile;
    uint32_t image = profile->functions.at[node->function].image;
    if (node->parent) {
        print_path(tree, tree_node(tree, node->parent), out);
        fputc(';', out);
    }
    if (image > 1) {
        print_name(image_name(profile, image), out);
        fputc('`', out);
    }
    print_name(function_name(profile, node->function), out);
}

static ob_status print_folds(struct tree *tree, FILE *out, ob_error *error)
{
    const struct selection *chosen = tree->selection;
    TABLE(struct fold) folds;
    if (!table_open(&folds.table, sizeof(struct fold), offsetof(struct fold, value)))
        return OUT_OF_MEMORY(error);
    FOR_COUNTS (count, chosen)
        if (count->values[chosen->event]) {
            uint32_t row = table_intern(&folds.table,
                                        &(struct fold){count->thread, tree_node_of(tree, count)});
            folds.at[row].value += count->values[chosen->event];
        }
    bool good = !folds.table.failed;
    for (uint32_t i = 1; good && i < folds.count; i++) {
        if (chosen->profile->threads.count > 1) {
            print_name(thread_name(chosen->profile, folds.at[i].thread), out);
            fputc(';', out);
        }
        print_path(tree, tree_node(tree, folds.at[i].node), out);
        fprintf(out, " %" PRIu64 "\n", folds.at[i].value);
    }
    table_close(&folds.table);
    return good ? OB_OK : OUT_OF_MEMORY(error);
}

ob_status write_folded(const ob_report *report, FILE *out, ob_error *error)
{
    struct tree tree;
    ob_status status = tree_grow(&tree, &report->chosen, error);
    if (status == OB_OK)
        status = print_folds(&tree, out, error);
    tree_close(&tree);
    return status;
}
