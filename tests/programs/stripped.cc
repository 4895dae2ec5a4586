// Spends its time in functions that only a symbol table names: plain, overloaded and templates.
#include <ctime>

#define SEPARATE __attribute__((noinline))
#define BURN()                                                                       \
    for (std::clock_t end = std::clock() + CLOCKS_PER_SEC / 50; std::clock() < end;) \
        for (volatile int turn = 0; turn < 100000; turn = turn + 1)                  \
    continue

extern "C" SEPARATE void add()
{
    BURN();
}

SEPARATE static void local(int, const char *)
{
    BURN();
}

namespace mesh
{
struct Cell {
    SEPARATE bool operator<(const Cell &) const
    {
        BURN();
        return true;
    }
};

template <class Number> SEPARATE const Number *refine(const Number *value)
{
    BURN();
    return value;
}
} // namespace mesh

int main(int count, char **arguments)
{
    unsigned long value = 0;

    do {
        add();
        local(count, arguments[0]);
        mesh::refine(&value);
    } while (mesh::Cell() < mesh::Cell() && count > 1);
    return 0;
}
