/* Recursion and indirect calls: a backtracking search, and a tree that evaluates itself. */
#include "../bench.h"

struct node {
    uint32_t (*evaluate)(const struct node *node, uint32_t x);
    const struct node *left, *right;
    uint32_t constant;
};

static struct node tree[2047];

static uint32_t leaf(const struct node *node, uint32_t x)
{
    return node->constant ^ x;
}

static uint32_t sum(const struct node *node, uint32_t x)
{
    return node->left->evaluate(node->left, x) + node->right->evaluate(node->right, x);
}

static uint32_t product(const struct node *node, uint32_t x)
{
    return (node->left->evaluate(node->left, x) | 1) * node->right->evaluate(node->right, x);
}

static uint32_t chain(const struct node *node, uint32_t x)
{
    return node->right->evaluate(node->right, node->left->evaluate(node->left, x) >> 1);
}

static void prepare(void)
{
    static uint32_t (*const inner[])(const struct node *, uint32_t) = {sum, product, chain};
    for (size_t i = 0; i < COUNT_OF(tree); i++)
        tree[i] = 2 * i + 2 < COUNT_OF(tree) ? (struct node){inner[next_random() % 3],
                                                             &tree[2 * i + 1], &tree[2 * i + 2], 0}
                                             : (struct node){leaf, NULL, NULL, next_random()};
}

KERNEL uint32_t queens(uint32_t all, uint32_t columns, uint32_t rising, uint32_t falling)
{
    uint32_t count = columns == all;
    for (uint32_t open = all & ~(columns | rising | falling); open; open &= open - 1) {
        uint32_t square = open & -open;
        count += queens(all, columns | square, (rising | square) << 1, (falling | square) >> 1);
    }
    return count;
}

static uint32_t work(uint32_t round)
{
    uint32_t result = queens(255, 0, round & 1, 0);
    for (int i = 0; i < 4; i++)
        result += tree[0].evaluate(tree, result + round);
    return result;
}
