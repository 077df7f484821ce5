// Containers that need the runtime's help, each against a plain array that is put through the same.
#include <algorithm>
#include <cassert>
#include <cstdio>
#include <list>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

static unsigned roll(unsigned sides)
{
    static unsigned state = 1;
    state = state * 1664525 + 1013904223;
    return (state >> 8) % sides;
}

// The black nodes on every path down, which have to be as many on each.
static int black_height(const std::_Rb_tree_node_base *node)
{
    if (!node)
        return 0;
    bool is_black = node->_M_color == std::_S_black;
    assert(is_black || node->_M_parent->_M_color == std::_S_black);
    int height = black_height(node->_M_left);
    assert(height == black_height(node->_M_right));
    return height + is_black;
}

static void try_sets(unsigned keys)
{
    std::multiset<unsigned> tree;
    std::unordered_map<unsigned, long> counts;
    std::vector<unsigned> sorted;
    for (unsigned step = 0; step < 1500; step++) {
        unsigned key = roll(keys);
        auto place = std::lower_bound(sorted.begin(), sorted.end(), key);
        if (roll(3) > step / 600) {
            tree.insert(key), counts[key]++, sorted.insert(place, key);
        } else if (place != sorted.end()) {
            tree.erase(tree.find(*place)), counts[*place]--, sorted.erase(place);
        }
        assert(std::equal(tree.begin(), tree.end(), sorted.begin(), sorted.end()));
        assert(std::equal(tree.rbegin(), tree.rend(), sorted.rbegin(), sorted.rend()));
        assert(counts[key] == std::count(sorted.begin(), sorted.end(), key));
        assert(counts.load_factor() <= counts.max_load_factor());
        black_height(tree.end()._M_node->_M_parent);
    }
}

static void try_lists()
{
    std::list<int> one{4, 1, 3}, other{9, 2}, empty;
    one.splice(std::next(one.begin()), other);
    one.swap(empty);
    assert(one.empty() && (empty == std::list<int>{4, 9, 2, 1, 3}));
    empty.sort();
    empty.reverse();
    empty.remove(3);
    assert((empty == std::list<int>{9, 4, 2, 1}) && *std::prev(empty.end(), 3) == 4);
}

int main()
{
    for (unsigned keys : {3, 40, 1000})
        try_sets(keys);
    try_lists();
    std::map<std::string, int> ordered{{"b", 2}, {"a", 1}};
    std::unordered_map<std::string, std::shared_ptr<int>> hashed;
    hashed.reserve(100);
    for (auto &entry : ordered)
        hashed[entry.first] = std::make_shared<int>(entry.second);
    std::printf("%s %d\n", ordered.begin()->first.c_str(), *hashed["b"]);
}
