/* Sorting random keys, by quicksort with an insertion finish and by heapsort. */
#include "../bench.h"

static int32_t keys[4096];

static void prepare(void)
{
}

KERNEL void quicksort(int32_t *items, int count)
{
    while (count > 12) {
        int32_t pivot = items[count / 2];
        int low = 0, high = count - 1;
        while (low <= high) {
            while (items[low] < pivot)
                low++;
            while (items[high] > pivot)
                high--;
            if (low <= high) {
                int32_t held = items[low];
                items[low++] = items[high];
                items[high--] = held;
            }
        }
        quicksort(items, high + 1);
        items += low;
        count -= low;
    }
    for (int i = 1; i < count; i++) {
        int32_t held = items[i];
        int at = i;
        for (; at > 0 && items[at - 1] > held; at--)
            items[at] = items[at - 1];
        items[at] = held;
    }
}

static void sift(int32_t *items, int root, int count)
{
    int32_t held = items[root];
    for (int child; (child = 2 * root + 1) < count; root = child) {
        child += child + 1 < count && items[child + 1] > items[child];
        if (items[child] <= held)
            break;
        items[root] = items[child];
    }
    items[root] = held;
}

KERNEL void heap_sort(int32_t *items, int count)
{
    for (int root = count / 2; root-- > 0;)
        sift(items, root, count);
    while (--count > 0) {
        int32_t largest = items[0];
        items[0] = items[count];
        items[count] = largest;
        sift(items, 0, count);
    }
}

static uint32_t work(uint32_t round)
{
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        keys[i] = (int32_t)next_random();
    quicksort(keys, 3072);
    heap_sort(keys + 3072, 1024);
    return sample(keys, sizeof keys, round);
}
