// Most of its time is in the standard library's code, inlined into its own inlined functions.
#include <ctime>
#include <numeric>
#include <vector>

#define INLINED __attribute__((always_inline)) inline

static volatile double sink;

namespace physics
{
template <class Number> struct Field {
    std::vector<Number> values = std::vector<Number>(1000000, 1);

    INLINED Number total() const
    {
        return std::accumulate(values.begin(), values.end(), Number(sink));
    }
};

namespace
{
struct Cell {
    INLINED static void relax()
    {
        for (int turn = 0; turn < 150000; turn++)
            sink = 1 / (sink + 3);
    }
};
} // namespace

__attribute__((noinline, flatten)) void step(const Field<double> &field)
{
    auto twice = [&] {
        Cell::relax();
        Cell::relax();
    };

    sink = field.total();
    sink = field.total();
    twice();
}
} // namespace physics

int main()
{
    physics::Field<double> field;

    while (std::clock() < CLOCKS_PER_SEC * 3 / 10)
        physics::step(field);
}
