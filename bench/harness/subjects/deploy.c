#include "subjects/deploy.h"

#include "backends/kind.h"
#include "process/built_in.h"
#include "process/launcher.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_glibc(const allocator *which)
{
    return text_equal(which->name, "system");
}

/* tbbmalloc keeps the standard names in a second library. */
const char *deploy_file(const allocator *which)
{
    const char *name = strrchr(which->file, '/');
    const char *suffix = name ? text_after(name, "/libtbbmalloc.so") : NULL;
    return suffix ? arena_format("%.*s/libtbbmalloc_proxy.so%s", (int)(name - which->file),
                                 which->file, suffix)
                  : which->file;
}

text_list deploy_environment(const allocator *which)
{
    const char *tunables = getenv("GLIBC_TUNABLES");
    text_list settings = text_split("LD_PRELOAD", ',');
    if (!is_glibc(which))
        text_list_add(&settings, arena_format("LD_PRELOAD=%s", deploy_file(which)));
    bool has_own_tunables = false;
    for (size_t i = 0; i < which->tuning.count; i++) {
        const char *value = text_after(which->tuning.items[i], "GLIBC_TUNABLES=");
        has_own_tunables |= value != NULL;
        if (value)
            tunables = tunables && *tunables ? arena_format("%s:%s", tunables, value) : value;
        else
            text_list_add(&settings, which->tuning.items[i]);
    }
    if (has_own_tunables)
        text_list_add(&settings, arena_format("GLIBC_TUNABLES=%s", tunables));
    return settings;
}

bool deploy_is_same_file(const char *a, const char *b)
{
    struct stat first;
    struct stat second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

typedef struct bindings {
    bool reach_allocator;
    const char *other; /* another file that malloc was bound to */
    /* A call that would give this allocator's blocks to another, or the other's to this one. */
    const char *stray_call, *stray_provider;
    bool has_libstdcxx;
} bindings;

/* "binding file USER [0] to PROVIDER [0]: normal symbol `malloc' [VERSION]". One binding to the
 * allocator is proof. Others may go to a program that takes malloc's address, and lead on from
 * there. A preloaded library that binds to itself proves nothing. */
static void read_binding(char *line, const allocator *which, bindings *found)
{
    char *user = strstr(line, "binding file ");
    char *middle = user ? strstr(user, " [0] to ") : NULL;
    char *end = middle ? strstr(middle, " [0]: normal symbol `") : NULL;
    if (!end)
        return;
    *middle = *end = '\0';
    user += strlen("binding file ");
    const char *provider = middle + strlen(" [0] to ");
    char *name = end + strlen(" [0]: normal symbol `");
    *strchrnul(name, '\'') = '\0';
    found->has_libstdcxx |= text_after(basename(provider), "libstdc++.so") != NULL;
    if (!text_equal(name, "malloc")) {
        if (memsys_kind_of_file(provider) && !memsys_kind_of_file(user) &&
            memsys_call_handles_blocks(name) &&
            !deploy_is_same_file(provider, deploy_file(which))) {
            found->stray_call = arena_format("%s", name);
            found->stray_provider = arena_format("%s", provider);
        }
    } else if (!deploy_is_same_file(provider, deploy_file(which))) {
        found->other = arena_format("%s", provider);
    } else if (is_glibc(which) || !text_equal(user, provider)) {
        found->reach_allocator = true;
    }
}

static void read_log(FILE *log, const allocator *which, bindings *found)
{
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, log) > 0)
        read_binding(line, which, found);
    free(line);
}

static bool ask_loader(const allocator *which, text_list arguments, bindings *found, problem *error)
{
    FILE *log = fdopen(memfd_create("bindings", MFD_CLOEXEC), "r");
    if (!log)
        return problem_set(error, "cannot make a file in memory: %s; raise the limit (ulimit -n)",
                           strerror(errno));
    process_request request = {.arguments = arguments,
                               .environment = deploy_environment(which),
                               .timeout_ns = 10 * SECOND,
                               .errors = process_path_of(fileno(log))};
    const char *const settings[] = {"LD_TRACE_LOADED_OBJECTS=1", "LD_WARN=1", "LD_BIND_NOW=1",
                                    "LD_DEBUG=bindings", "LD_DEBUG_OUTPUT"};
    for (size_t i = 0; i < LENGTH(settings); i++)
        text_list_add(&request.environment, settings[i]);
    program_run run = launcher_run(&request, (launcher_options){0}, false);
    read_log(log, which, found);
    fclose(log);
    if (run.outcome.ending == PROCESS_INTERRUPTED)
        process_end_interrupted();
    launcher_require_resources(&run, arguments.items[0]);
    return run.outcome.ending != PROCESS_NOT_STARTED ||
           problem_set(error, "'%s' %s; check its name and PATH", arguments.items[0],
                       ending_describe(&run.outcome));
}

static bool check(const allocator *which, text_list arguments, bindings *found, problem *error)
{
    const char *file = deploy_file(which);
    if (!is_glibc(which) && strpbrk(file, " :"))
        return problem_set(error,
                           "'%s' cannot be preloaded, because LD_PRELOAD splits its path at spaces "
                           "and colons; copy %s to a path without them",
                           which->label, file);
    if (!ask_loader(which, arguments, found, error))
        return false;
    const char *program = arguments.items[0];
    if (found->reach_allocator)
        return !found->stray_call ||
               problem_set(error,
                           "'%s' cannot serve '%s', which would still call %s in %s, and crash if "
                           "it mixed their blocks. Time a build that calls only the malloc family",
                           which->label, program, found->stray_call,
                           basename(found->stray_provider));
    if (!found->other)
        return problem_set(error,
                           "no allocator would take effect in '%s': it is static or set-uid, or "
                           "does not use glibc. Time a dynamically linked build without set-uid",
                           program);
    if (strstr(found->other, "libc.so"))
        return problem_set(error,
                           "'%s' would not take effect in '%s', whose malloc stays that of %s: %s "
                           "does not load there, or does not define malloc. Use a build of it that "
                           "overrides malloc",
                           which->label, program, found->other, file);
    return problem_set(
        error,
        "'%s' would not take effect in '%s', which has its own allocator: its malloc "
        "comes from %s. Time a build that uses glibc's",
        which->label, program, found->other);
}

bool deploy_check(const allocator *which, text_list arguments, problem *error)
{
    return check(which, arguments, &(bindings){0}, error);
}

/* Preloaded, glibc comes before the program's own allocator, and libstdc++ before its operators. */
static void preload_glibc(allocator *which, bool with_libstdcxx)
{
    const char *setting =
        with_libstdcxx ? "LD_PRELOAD=libc.so.6:libstdc++.so.6" : "LD_PRELOAD=libc.so.6";
    text_list tuning = {0}; /* the old list may be shared */
    for (size_t i = 0; i < which->tuning.count; i++)
        text_list_add(&tuning, which->tuning.items[i]);
    text_list_add(&tuning, setting);
    which->tuning = tuning;
    which->tuned_by = arena_format("%s%s%s", which->tuned_by, *which->tuned_by ? " " : "", setting);
}

allocator_list deploy_each(allocator_list all, text_list arguments)
{
    bindings found = {0};
    problem error;
    bool has_own = !check(all.items, arguments, &found, &error);
    if (has_own && (!found.other || found.reach_allocator || !memsys_kind_of_file(found.other)))
        give_up("%s", error.text);
    allocator_list fitted = {0};
    for (size_t i = 0; i < all.count; i++) {
        allocator each = all.items[i];
        if (has_own && is_glibc(&each))
            preload_glibc(&each, found.has_libstdcxx);
        /* That is no tuning, or saved rows would seem to have two builds under one label. */
        each.tuned_by = all.items[i].tuned_by;
        if ((has_own || i > 0) && !deploy_check(&each, arguments, &error))
            give_up("%s", error.text);
        ARENA_APPEND(fitted.items, fitted.count, each);
    }
    return fitted;
}

allocator_list deploy_against_own(allocator_list chosen, bool are_defaults, text_list arguments)
{
    allocator reference = allocators_reference();
    bindings found = {0};
    problem error;
    if (check(&reference, arguments, &found, &error))
        return (allocator_list){0};
    const memsys_kind *kind =
        found.other && !found.reach_allocator ? memsys_kind_of_file(found.other) : NULL;
    if (!kind)
        give_up("%s", error.text);
    const char *spelt = arena_format("own-%s=%s", kind->name, found.other);
    allocator_list all =
        allocators_choose(text_list_of((const char *[]){spelt, NULL}), (text_list){0});
    for (allocator *each = chosen.items; each < chosen.items + chosen.count; each++) {
        if (!each->tuning.count && deploy_is_same_file(each->file, all.items->file))
            continue;
        const char *rest = text_after(each->label, "system");
        if (is_glibc(each) && rest)
            each->label = arena_format("glibc%s", rest);
        if (is_glibc(each))
            preload_glibc(each, found.has_libstdcxx);
        if (deploy_check(each, arguments, &error))
            ARENA_APPEND(all.items, all.count, *each);
        else if (are_defaults && text_equal(each->label, is_glibc(each) ? "glibc" : each->name))
            complain("left out: %s", error.text);
        else
            give_up("%s", error.text);
    }
    return all;
}

static const char *explain_stray(const tracer_stray *stray)
{
    const char *name = arena_copy(stray->setting, strcspn(stray->setting, "="));
    const char *served = stray->served.kind == BINDING_LIBRARY
                             ? arena_format("took malloc from %s", stray->served.library)
                             : "ran";
    switch (stray->served.kind) {
    case BINDING_STATIC:
        return "is statically linked, so no allocator can be preloaded into it; link it "
               "dynamically, or leave it out of the command";
    case BINDING_OWN:
        return "has its own allocator; time a build that uses glibc's";
    case BINDING_HIDDEN:
        return "is a 32-bit or set-uid program, or runs as a user whose memory we may not read; "
               "measure a 64-bit build, as the user that it runs as";
    default:
        break;
    }
    if (stray->is_set_uid)
        return "is set-uid or has capabilities, so the loader ignores LD_PRELOAD; run a plain copy";
    if (*name)
        return arena_format("%s, and was started %s; leave %s alone in whatever starts it", served,
                            *stray->instead ? arena_format("with %s", stray->instead)
                                            : arena_format("without %s", name),
                            name);
    return arena_format("%s: it is linked with that allocator, or ours does not load there; give "
                        "that program to time without a wrapper",
                        served);
}

const char *deploy_doubt(const tracer_report *traced)
{
    if (traced->refusal)
        return arena_format("the program's processes could not be followed (ptrace: %s); measure "
                            "outside a debugger, where ptrace is allowed",
                            strerror(traced->refusal));
    for (const char *program = traced->programs; *program && !*traced->stray.program;
         program += strlen(program) + 1)
        if (built_in_allocator(program))
            return text_printable(arena_format(
                "'%s' has %s built in, which no preloaded allocator replaces; time a build that "
                "uses malloc",
                program, built_in_allocator(program)));
    if (!*traced->stray.program)
        return NULL;
    return text_printable(
        arena_format("'%s' %s", traced->stray.program, explain_stray(&traced->stray)));
}
