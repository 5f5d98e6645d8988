#include "subjects/workload_library.h"

#include "workloads/work.h"

#include <dlfcn.h>
#include <sys/stat.h>

enum { LONGEST_NAME = 63 };

#ifdef __LP64__
_Static_assert(sizeof(workload) + sizeof(workload_run) + sizeof(workload_plan) +
                       sizeof(workload_thread) + sizeof(memsys_hot_state) ==
                   4608,
               "libraries hold these layouts: raise WORKLOAD_INTERFACE, then mend this sum");
#endif

bool workload_library_is_path(const char *text)
{
    return strchr(text, '/') || strstr(text, ".so");
}

/* It goes into rows, lists and file names. */
static bool is_name(const char *text)
{
    size_t length = text ? strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789-_") : 0;
    return length >= 1 && length <= LONGEST_NAME && !text[length] && *text != '-';
}

static bool is_taken(const char *name)
{
    for (const workload *const *each = workloads; *each; each++)
        if (text_equal(name, (*each)->name))
            return true;
    return text_list_has(
        text_list_of((const char *[]){"all", "quick", "mechanisms", "program", NULL}), name);
}

static bool check_parameter(const workload_parameter *parameter, problem *error)
{
    const char *name = parameter->name;
    if (!is_name(name))
        return problem_set(error, "a parameter's name is 1 to %d of a-z, 0-9, - and _",
                           LONGEST_NAME);
    if ((unsigned)parameter->type > PARAMETER_TEXT || !parameter->help)
        return problem_set(error, "the parameter %s needs a PARAMETER_ type and a help text", name);
    if ((parameter->type == PARAMETER_CHOICE) != (parameter->choices != NULL))
        return problem_set(
            error, "the parameter %s must have choices exactly if it is a PARAMETER_CHOICE", name);
    return parameter->type != PARAMETER_SIZES ||
           (parameter->lowest >= 1 && parameter->highest <= UINT32_MAX) ||
           problem_set(error, "the sizes of the parameter %s must lie from 1 to below 4 GiB", name);
}

static bool check(const workload *which, problem *error)
{
    if (!is_name(which->name))
        return problem_set(error, "a workload's name is 1 to %d of a-z, 0-9, - and _",
                           LONGEST_NAME);
    if (is_taken(which->name))
        return problem_set(error, "memsys has the name %s itself; give the workload another",
                           which->name);
    bool has_bodies = true;
    for (size_t access = 0; access < ACCESS_COUNT; access++)
        has_bodies &= which->body[access] != NULL;
    if (which->version < 1 || !which->summary || !which->plan || !has_bodies)
        return problem_set(error, "a workload needs a .version from 1, a .summary, a .plan, and a "
                                  ".body from WORK_INSTANCES");
    if (which->parameters[WORKLOAD_MAX_PARAMETERS].name)
        return problem_set(error, "a workload has at most %d parameters", WORKLOAD_MAX_PARAMETERS);
    for (const workload_parameter *each = which->parameters; each->name; each++)
        if (!check_parameter(each, error))
            return false;
    return true;
}

static bool load(const char *file, const workload **loaded, problem *error)
{
    struct stat status;
    if (stat(file, &status) == 0 && !S_ISREG(status.st_mode))
        return problem_set(error, "it is not a file; give a shared library");
    void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    const char *failure = library ? NULL : arena_format("%s", dlerror());
    /* One of another interface may call functions that are not here. */
    library = library ? library : dlopen(file, RTLD_LAZY | RTLD_LOCAL);
    const workload_export *given = library ? dlsym(library, "memsys_workload") : NULL;
    if (given && given->interface != WORKLOAD_INTERFACE)
        return problem_set(
            error,
            "it was built for workload interface %d (memsys %.20s), and this harness "
            "has interface %d (memsys %s); rebuild it against this <memsys/work.h>",
            given->interface, text_printable(given->memsys_version), WORKLOAD_INTERFACE,
            MEMSYS_VERSION);
    /* One that needs a variable of another interface does not open even lazily. */
    if (failure)
        return problem_set(error,
                           "%s; give a shared library built against this <memsys/work.h>, which "
                           "has workload interface %d",
                           failure, WORKLOAD_INTERFACE);
    if (!given)
        return problem_set(error, "it has no workload; end its source with WORKLOAD_EXPORT");
    if (given->live_blocks != memsys_live_blocks)
        return problem_set(error, "it has a copy of memsys of its own, which the harness cannot "
                                  "count; link it without libmemsys.a");
    *loaded = given->exported;
    return check(*loaded, error);
}

const workload *workload_library_load(const char *path, problem *error)
{
    const workload *loaded = NULL;
    if (load(strchr(path, '/') ? path : arena_format("./%s", path), &loaded, error))
        return loaded;
    problem_prefix(error, "cannot use the workload %s: ", path);
    return NULL;
}
