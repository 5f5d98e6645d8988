/* C++'s ways to allocate. */
#include "scenario.h"

#include <cstdint>
#include <iostream>
#include <new>
#include <stdexcept>
#include <thread>
#include <vector>

#define SCENARIOS(X) X(nothing) X(forms) X(exceptions) X(threads) X(exhaustion)

SCENARIO(nothing)
{
}

/* Every new and every delete: 12 blocks. */
SCENARIO(forms)
{
    const std::align_val_t wide{256};
    auto aligned = [](void *block) {
        REQUIRE(reinterpret_cast<uintptr_t>(block) % 256 == 0);
        return block;
    };
    operator delete(kept(operator new(10)));
    operator delete[](kept(operator new[](10)));
    operator delete(kept(operator new(10)), 10);
    operator delete[](kept(operator new[](10)), 10);
    operator delete(kept(operator new(10, std::nothrow)), std::nothrow);
    operator delete[](kept(operator new[](10, std::nothrow)), std::nothrow);
    operator delete(aligned(operator new(256, wide)), wide);
    operator delete[](aligned(operator new[](256, wide)), wide);
    operator delete(aligned(operator new(256, wide)), 256, wide);
    operator delete[](aligned(operator new[](256, wide)), 256, wide);
    operator delete(aligned(operator new(256, wide, std::nothrow)), wide, std::nothrow);
    operator delete[](aligned(operator new[](256, wide, std::nothrow)), wide, std::nothrow);
}

static void throw_and_catch()
{
    for (size_t i = 0; i < 50; i++) {
        try {
            std::vector<std::string> unwound(3, std::string(40 + i, 'x'));
            throw std::runtime_error(unwound[0]);
        } catch (const std::runtime_error &error) {
            REQUIRE(strlen(error.what()) == 40 + i);
        }
    }
}

SCENARIO(exceptions)
{
    throw_and_catch();
    std::cout << "caught" << std::endl;
    kept(new int[5]);
}

SCENARIO(threads)
{
    std::vector<std::thread> team;
    for (int i = 0; i < 4; i++) {
        team.emplace_back([] {
            thread_local std::string freed_at_thread_exit(100, 'x');
            throw_and_catch();
            kept(new size_t(freed_at_thread_exit.size()));
        });
    }
    for (std::thread &thread : team)
        thread.join();
}

SCENARIO(exhaustion)
{
    volatile size_t huge = SIZE_MAX / 4;
    REQUIRE(!operator new(huge, std::nothrow));
    std::set_new_handler([] {
        puts("handler");
        std::set_new_handler(nullptr);
    });
    try {
        kept(operator new(huge));
    } catch (const std::bad_alloc &) {
        puts("bad_alloc");
    }
}

SCENARIO_MAIN
