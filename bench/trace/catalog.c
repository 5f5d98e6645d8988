#include "trace/catalog.h"

#include "memsys/core/control.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct entry {
    checked_trace trace;
    struct entry *earlier;
    struct stat status;
    char path[PATH_MAX];
} entry;

static entry *latest;

static const entry *find(const char *path)
{
    const entry *each = latest;
    while (each && strcmp(each->path, path) != 0)
        each = each->earlier;
    return each;
}

const checked_trace *catalog_find(const char *path)
{
    const entry *found = find(path);
    return found ? &found->trace : NULL;
}

static bool is_unchanged(const struct stat *then, const struct stat *now)
{
    return then->st_dev == now->st_dev && then->st_ino == now->st_ino &&
           then->st_size == now->st_size && then->st_ctim.tv_sec == now->st_ctim.tv_sec &&
           then->st_ctim.tv_nsec == now->st_ctim.tv_nsec;
}

static const checked_trace *add(const char *path, int descriptor, const struct stat *status,
                                trace_fault *fault)
{
    checked_trace trace = {.source.descriptor = descriptor};
    if (!S_ISREG(status->st_mode)) {
        *fault = (trace_fault){"it is not a regular file, and every sample must read it again"};
        return NULL;
    }
    if (!trace_check(trace.source, &trace.totals, fault))
        return NULL;
    entry *added = memsys_pages_map(sizeof *added);
    if (!added) {
        *fault = (trace_fault){"there is no memory to read it"};
        return NULL;
    }
    *added = (entry){.trace = trace, .earlier = latest, .status = *status};
    snprintf(added->path, sizeof added->path, "%s", path);
    latest = added;
    return &added->trace;
}

const checked_trace *catalog_check(const char *path, trace_fault *fault)
{
    const entry *known = find(path);
    struct stat status;
    if (known && stat(path, &status) == 0 && is_unchanged(&known->status, &status))
        return &known->trace;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a pipe must not hang us */
    const checked_trace *trace = NULL;
    if (descriptor < 0 || fstat(descriptor, &status) != 0)
        snprintf(fault->text, sizeof fault->text, "%s. Give a file from exec --record=FILE",
                 strerror(errno));
    else
        trace = add(path, descriptor, &status, fault);
    if (!trace && descriptor >= 0)
        close(descriptor);
    return trace;
}
