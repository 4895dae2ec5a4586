/* Uses the forms of new and delete, with sizes that tell them apart. Also a plugin: see run(). */
#include <cstdint>
#include <new>

#include "measured.h"

struct Small {
    char bytes[24];
};

struct alignas(256) Aligned {
    char bytes[512];
};

template <typename Type> static inline Type *keep(Type *block)
{
    __asm__ volatile("" : "+r"(block) : : "memory");
    return block;
}

MEASURED void lose()
{
    keep(new Small);
    keep(new char[1000]);
    keep(new (std::nothrow) char[20000]);
    CHECK(reinterpret_cast<uintptr_t>(keep(new Aligned)) % 256 == 0);
}

MEASURED void give_back()
{
    delete keep(new Small);
    delete[] keep(new char[1000]);
    delete[] keep(new (std::nothrow) char[20000]);
    delete keep(new Aligned);
    __asm__ volatile("");
}

static bool was_handled;

MEASURED void fail()
{
    volatile size_t too_much = SIZE_MAX / 4;
    bool was_thrown = false;

    std::set_new_handler([] {
        was_handled = true;
        std::set_new_handler(nullptr);
    });
    try {
        keep(new char[too_much]);
    } catch (const std::bad_alloc &) {
        was_thrown = true;
    }
    CHECK(was_thrown && was_handled && !keep(new (std::nothrow) char[too_much]));
}

extern "C" int run()
{
    fail();
    lose();
    give_back();
    return 0;
}

int main()
{
    return run();
}
