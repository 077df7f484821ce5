/* A list is walked one link too far. */
struct node {
    int payload[18];
    struct node *next;
};

struct node last, first = {.next = &last};
volatile int links = 3;

static struct node *advance(struct node *node, int count)
{
    while (count--)
        node = node->next;
    return node;
}

__attribute__((noinline)) int value_after(int count)
{
    return advance(&first, count)->payload[0];
}

int main(void)
{
    return value_after(links) + 1;
}
