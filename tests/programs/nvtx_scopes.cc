// Ranges through NVTX's C++ interface, some of which an exception leaves.
#include <cstdio>
#include <nvtx3/nvtx3.hpp>

struct physics {
    static constexpr char const *name = "physics";
};

static void advance(int step)
{
    NVTX3_FUNC_RANGE_IN(physics);
    nvtx3::scoped_range forces{"forces"};

    if (step % 2)
        throw step;
}

int main()
{
    int caught = 0;

    for (int step = 0; step < 6; step++) {
        nvtx3::unique_range whole{"step"};

        try {
            advance(step);
        } catch (int) {
            caught++;
        }
    }
    nvtx3::mark_in<physics>("done");
    return std::printf("%d\n", caught) < 0;
}
