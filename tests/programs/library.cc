// The header-only standard library.
#include <algorithm>
#include <array>
#include <cstdio>
#include <functional>
#include <map>
#include <memory>
#include <numeric>
#include <string>
#include <vector>

struct Shape {
    virtual ~Shape() = default;
    virtual int area() const = 0;
};

struct Square : Shape {
    int side;
    explicit Square(int side) : side(side) {}
    int area() const override { return side * side; }
};

static std::vector<int> numbers{5, 3, 9, 1};

int main()
{
    std::sort(numbers.begin(), numbers.end());
    std::unique_ptr<Shape> shape = std::make_unique<Square>(numbers[1]);
    std::function<int(int)> twice = [](int x) { return 2 * x; };
    static std::string text = std::string("a string too long for its own buffer: ") + "yes";
    std::printf("%d %d %s\n", std::accumulate(numbers.begin(), numbers.end(), 0), twice(shape->area()), text.c_str());
    return numbers.at(7);
}
