/* An allocator that is compiled into a program, as in many Rust programs, need not define malloc,
 * and a stripped file has none of its names. But it has its messages. */
#pragma once

/* "jemalloc", "mimalloc" or "tcmalloc"; NULL if the executable has none, or cannot be read. Each
 * path is read once. */
const char *built_in_allocator(const char *path);
