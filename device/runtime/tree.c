/*
 * The red-black tree under std::map and std::set, whose headers fix this layout. A tree has a head,
 * which stands for its end: the head is red, it and the root are each other's parent, and its
 * children are the first and the last node.
 */
#include "export.h"

#include <stdbool.h>

enum colour { RED, BLACK };
enum { LEFT, RIGHT };

struct node {
    enum colour colour;
    struct node *parent, *child[2];
};

static bool is_red(const struct node *node)
{
    return node && node->colour == RED;
}

/* Of a node that is not the root. */
static int side_of(const struct node *node)
{
    return node == node->parent->child[RIGHT];
}

static bool is_head(const struct node *node)
{
    return is_red(node) && node->parent->parent == node;
}

static struct node *furthest(struct node *node, int side)
{
    while (node->child[side])
        node = node->child[side];
    return node;
}

/* The next node towards that side; after the last one, the head. */
static struct node *neighbour(struct node *node, int side)
{
    if (node->child[side])
        return furthest(node->child[side], !side);
    while (!is_head(node->parent) && side_of(node) == side)
        node = node->parent;
    return node->parent;
}

static struct node *next(struct node *node)
{
    return neighbour(node, RIGHT);
}

static struct node *previous(struct node *node)
{
    return is_head(node) ? node->child[RIGHT] : neighbour(node, LEFT);
}

/* `child` may be NULL, here and below. */
static void adopt(struct node *parent, int side, struct node *child)
{
    parent->child[side] = child;
    if (child)
        child->parent = parent;
}

static void replace(struct node *head, struct node *old, struct node *child)
{
    if (old != head->parent) {
        adopt(old->parent, side_of(old), child);
        return;
    }
    head->parent = child;
    if (child)
        child->parent = head;
}

/* The node goes down on that side, and its other child takes its place. */
static void rotate(struct node *head, struct node *node, int side)
{
    struct node *riser = node->child[!side];
    replace(head, node, riser);
    adopt(node, !side, riser->child[side]);
    adopt(riser, side, node);
}

/* `node` is red, and its parent may be too. */
static void separate_reds(struct node *head, struct node *node)
{
    while (node != head->parent && is_red(node->parent)) {
        struct node *parent = node->parent, *grandparent = parent->parent;
        int side = side_of(parent);
        struct node *uncle = grandparent->child[!side];
        grandparent->colour = RED;
        if (is_red(uncle)) {
            parent->colour = uncle->colour = BLACK;
            node = grandparent;
            continue;
        }
        if (side_of(node) != side)
            rotate(head, parent, side);
        grandparent->child[side]->colour = BLACK;
        rotate(head, grandparent, !side);
        break;
    }
    head->parent->colour = BLACK;
}

static void insert(bool on_left, struct node *node, struct node *parent, struct node *head)
{
    int side = on_left ? LEFT : RIGHT;
    *node = (struct node){RED, parent, {NULL, NULL}};
    if (parent == head) {
        head->parent = head->child[LEFT] = head->child[RIGHT] = node;
    } else {
        parent->child[side] = node;
        if (head->child[side] == parent)
            head->child[side] = node;
    }
    separate_reds(head, node);
}

/* The paths down that side of `parent` have one black node too few. */
static void restore_blacks(struct node *head, struct node *parent, int side)
{
    for (;;) {
        if (is_red(parent->child[!side])) {
            parent->child[!side]->colour = BLACK;
            parent->colour = RED;
            rotate(head, parent, side);
        }
        struct node *sibling = parent->child[!side];
        if (is_red(sibling->child[LEFT]) || is_red(sibling->child[RIGHT])) {
            if (!is_red(sibling->child[!side]))
                rotate(head, sibling, !side);
            struct node *top = parent->child[!side];
            rotate(head, parent, side);
            top->colour = parent->colour;
            top->child[LEFT]->colour = top->child[RIGHT]->colour = BLACK;
            return;
        }
        sibling->colour = RED;
        if (is_red(parent) || parent == head->parent) {
            parent->colour = BLACK;
            return;
        }
        side = side_of(parent);
        parent = parent->parent;
    }
}

/* Takes out a node that has at most one child, which is then a red leaf. */
static void cut_out(struct node *head, struct node *node)
{
    struct node *child = node->child[LEFT] ? node->child[LEFT] : node->child[RIGHT];
    int side = side_of(node);
    replace(head, node, child);
    if (child)
        child->colour = BLACK;
    else if (!is_red(node) && node->parent != head)
        restore_blacks(head, node->parent, side);
}

/* Iterators to the other nodes stay valid, so it is nodes that move and never their values. */
static struct node *erase(struct node *node, struct node *head)
{
    for (int side = LEFT; side <= RIGHT; side++)
        if (head->child[side] == node)
            head->child[side] = neighbour(node, !side);
    struct node *heir = node->child[LEFT] && node->child[RIGHT] ? next(node) : node;
    cut_out(head, heir);
    if (heir != node) {
        replace(head, node, heir);
        heir->colour = node->colour;
        adopt(heir, LEFT, node->child[LEFT]);
        adopt(heir, RIGHT, node->child[RIGHT]);
    }
    return node;
}

#define NODE "St18_Rb_tree_node_base"
EXPORT(next, "_ZSt18_Rb_tree_incrementP" NODE);
EXPORT(next, "_ZSt18_Rb_tree_incrementPK" NODE);
EXPORT(previous, "_ZSt18_Rb_tree_decrementP" NODE);
EXPORT(previous, "_ZSt18_Rb_tree_decrementPK" NODE);
EXPORT(insert, "_ZSt29_Rb_tree_insert_and_rebalancebP" NODE "S0_RS_");
EXPORT(erase, "_ZSt28_Rb_tree_rebalance_for_eraseP" NODE "RS_");
