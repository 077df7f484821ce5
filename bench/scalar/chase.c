/* Pointer chasing: building and searching a binary tree, and walking a shuffled list. */
#include "../bench.h"

struct node {
    struct node *children[2], *next;
    uint32_t key;
};

static struct node nodes[8192];

static void prepare(void)
{
    for (size_t i = 0; i < COUNT_OF(nodes); i++)
        nodes[i].next = &nodes[i];
    for (size_t i = COUNT_OF(nodes) - 1; i > 0; i--) {
        struct node *other = &nodes[next_random() % i], *held = other->next;
        other->next = nodes[i].next;
        nodes[i].next = held;
    }
}

KERNEL struct node **find(struct node **link, uint32_t key)
{
    while (*link && (*link)->key != key)
        link = &(*link)->children[key > (*link)->key];
    return link;
}

KERNEL uint32_t walk(const struct node *node, int steps)
{
    uint32_t sum = 0;
    for (; steps > 0; steps--, node = node->next)
        sum += node->key;
    return sum;
}

static uint32_t work(uint32_t round)
{
    struct node *root = NULL;
    uint32_t found = 0;
    for (struct node *node = nodes; node < nodes + COUNT_OF(nodes); node++) {
        *node = (struct node){.next = node->next, .key = next_random() >> 16};
        struct node **link = find(&root, node->key);
        if (!*link)
            *link = node;
        found += *find(&root, next_random() >> 16) != NULL;
    }
    return found + walk(&nodes[round % COUNT_OF(nodes)], 100000);
}
