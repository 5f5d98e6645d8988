/* What this machine is and has. */
#pragma once

#include <stdint.h>

/* The CPUs in our affinity mask, or fewer if a cgroup's quota allows fewer. */
int machine_usable_cpus(void);
/* What can be used without swapping or reaching a cgroup's limit. */
int64_t machine_available_memory(void);
/* The same for a tree with proc/ and sys/ below `root`. */
int64_t machine_available_memory_under(const char *root);
const char *machine_cpu_model(const char *architecture);
/* Of transparent huge pages, for us and our children: always, madvise, never, or "" if unknown. */
const char *machine_huge_page_mode(void);
