/* What the headers of std::list and of the unordered containers leave to a compiled library. */
#include "export.h"

#include <stdbool.h>
#include <stdint.h>

/* ---- Lists: rings, in which the list's own node stands for the end ---- */

struct link {
    struct link *next, *previous;
};

static void join(struct link *first, struct link *second)
{
    first->next = second;
    second->previous = first;
}

static void insert_before(struct link *link, struct link *position)
{
    join(position->previous, link);
    join(link, position);
}

static void take_out(struct link *link)
{
    join(link->previous, link->next);
}

/* Moves the links from `first` up to, but not including, `end`. */
static void move_before(struct link *position, struct link *first, struct link *end)
{
    if (position == end || first == end)
        return;
    struct link *last = end->previous;
    join(first->previous, end);
    join(position->previous, first);
    join(last, position);
}

static void reverse(struct link *list)
{
    struct link *link = list;
    do {
        *link = (struct link){link->previous, link->next};
        link = link->next;
    } while (link != list);
}

static void swap_lists(struct link *one, struct link *other)
{
    struct link spare = {&spare, &spare};
    move_before(&spare, one->next, one);
    move_before(one, other->next, other);
    move_before(other, spare.next, &spare);
} /* NOLINT(clang-analyzer-core.StackAddressEscape): the spare ring is empty again */

#define LIST(member) "_ZNSt8__detail15_List_node_base" member
EXPORT(insert_before, LIST("7_M_hookEPS0_"));
EXPORT(take_out, LIST("9_M_unhookEv"));
EXPORT(move_before, LIST("11_M_transferEPS0_S1_"));
EXPORT(reverse, LIST("10_M_reverseEv"));
EXPORT(swap_lists, LIST("4swapERS0_S1_"));

/* ---- Hash tables ---- */

enum { FIRST_BUCKETS = 7 };

struct policy {
    float most_load; /* elements per bucket */
    size_t capacity; /* the elements that are known to need no more buckets */
};

struct growth {
    bool is_needed;
    size_t buckets;
};

static size_t saturated(float count)
{
    return count < (float)SIZE_MAX ? (size_t)count : SIZE_MAX;
}

static bool has_odd_factor(size_t number)
{
    for (size_t factor = 3; factor <= number / factor; factor += 2)
        if (number % factor == 0)
            return true;
    return false;
}

/* An integer is its own hash, so only a prime spreads keys that have a stride. */
static size_t choose_buckets(struct policy *policy, size_t least)
{
    size_t buckets = least | 1;
    while (buckets < SIZE_MAX && has_odd_factor(buckets))
        buckets += 2;
    policy->capacity = saturated((float)buckets * policy->most_load);
    return buckets;
}

static struct growth plan_growth(struct policy *policy, size_t buckets, size_t elements,
                                 size_t added)
{
    size_t total = elements + added;
    if (total > policy->capacity) /* it starts at 0, and again when the load is changed */
        policy->capacity = saturated((float)buckets * policy->most_load);
    if (total <= policy->capacity)
        return (struct growth){false, 0};
    size_t needed = saturated((float)total / policy->most_load + 1);
    size_t doubled = 2 * buckets > FIRST_BUCKETS ? 2 * buckets : FIRST_BUCKETS;
    return (struct growth){true, choose_buckets(policy, needed > doubled ? needed : doubled)};
}

/* FNV-1a, in 32 bits. */
static size_t hash_bytes(const unsigned char *bytes, size_t size, size_t seed)
{
    uint32_t hash = (uint32_t)seed;
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ bytes[i]) * 16777619U;
    return hash;
}

#define POLICY(member) "_ZNKSt8__detail20_Prime_rehash_policy" member
EXPORT(choose_buckets, POLICY("11_M_next_bktE" SIZE_T));
EXPORT(plan_growth, POLICY("14_M_need_rehashE" SIZE_T SIZE_T SIZE_T));
EXPORT(hash_bytes, "_ZSt11_Hash_bytesPKv" SIZE_T SIZE_T);
