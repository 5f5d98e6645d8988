/* C++ for a C program to load. It loses one block, and frees `count` that libstdc++ allocates. */
#include "scenario.h"

#include <stdexcept>

extern "C" __attribute__((visibility("default"))) void plugin_run(int count)
{
    for (int i = 0; i < count; i++)
        kept(const_cast<char *>(std::runtime_error("a message that libstdc++ copies").what()));
    kept(new char[77]);
}
