/* Whether an allocator would obey its tuning. Most ignore what they do not understand, and would
 * then be measured untuned under a label that says otherwise. */
#include "subjects/allocators.h"

#include "backends/kind.h"
#include "process/capture.h"

#include <ctype.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <gnu/libc-version.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* With the last two comes a problem that says why. */
typedef enum effect { OBEYED, UNCHECKED, IGNORED } effect;

typedef struct setting {
    const char *whole, *name, *value;
} setting;

static setting setting_of(const char *whole)
{
    const char *sign = strchrnul(whole, '=');
    return (setting){whole, arena_copy(whole, (size_t)(sign - whole)), sign + (*sign != '\0')};
}

static const char *recased(const char *text, int (*change)(int))
{
    char *copy = arena_format("%s", text);
    for (char *letter = copy; *letter; letter++)
        *letter = (char)change((unsigned char)*letter);
    return copy;
}

static effect unknown(problem *why, const char *what, const char *name, text_list known)
{
    text_unknown(why, what, name, known);
    return IGNORED;
}

/* From `start` to the next of `ends`, on each line that has it. */
static text_list words_after(const char *text, const char *start, const char *ends)
{
    text_list words = {0};
    while ((text = strstr(text, start))) {
        text += strlen(start);
        text_list_add(&words, arena_copy(text, strcspn(text, ends)));
    }
    return words;
}

/* The loader lists its tunables with the values that it took: "\nNAME: VALUE (min: ...)". */
static const char *ask_loader(const char *tunable)
{
    Dl_info loader;
    if (!dladdr((void *)getauxval(AT_BASE), &loader)) // NOLINT(performance-no-int-to-ptr)
        return "";
    process_request request = {
        text_list_of((const char *[]){loader.dli_fname, "--list-tunables", NULL}),
        text_list_of((const char *[]){arena_format("GLIBC_TUNABLES=%s", tunable), NULL}),
        .timeout_ns = 10 * SECOND};
    return arena_format("\n%s", capture_run(request, process_run));
}

/* What the loader takes, and malloc then passes over: values above `most`, in the versions from
 * `since` and before `until`. */
static const struct {
    const char *name;
    unsigned long long most;
    const char *since, *until, *remark;
} malloc_limits[] = {
    {"glibc.malloc.tcache_count", 65535, "2", "99", ""},
    {"glibc.malloc.tcache_max", 1032, "2", "2.42", ""},
    {"glibc.malloc.tcache_max", 4 << 20, "2.42", "99", ""},
    {"glibc.malloc.mmap_threshold", 32 << 20, "2", "2.35", ""},
    {"glibc.malloc.mxfast", 160, "2", "99", ""},
    {"glibc.malloc.check", 0, "2", "99", " without libc_malloc_debug.so"},
};

static bool is_huge_page_size(unsigned long long bytes)
{
    const char *folder = arena_format("/sys/kernel/mm/hugepages/hugepages-%llukB", bytes >> 10);
    return bytes % 1024 == 0 && access(folder, F_OK) == 0;
}

static effect check_malloc_value(const char *version, const char *name, unsigned long long value,
                                 problem *why)
{
    if (text_equal(name, "glibc.malloc.mxfast") && strverscmp(version, "2.43") >= 0) {
        problem_set(why, "glibc %s has no fast bins, so %s does nothing", version, name);
        return IGNORED;
    }
    if (text_equal(name, "glibc.malloc.hugetlb") && value > 2 && !is_huge_page_size(value)) {
        problem_set(why, "glibc ignores a %s that is not 0, 1, 2 or the size of a huge page", name);
        return IGNORED;
    }
    for (size_t i = 0; i < LENGTH(malloc_limits); i++) {
        if (text_equal(name, malloc_limits[i].name) && value > malloc_limits[i].most &&
            strverscmp(version, malloc_limits[i].since) >= 0 &&
            strverscmp(version, malloc_limits[i].until) < 0) {
            problem_set(why, "glibc ignores a %s above %llu%s", name, malloc_limits[i].most,
                        malloc_limits[i].remark);
            return IGNORED;
        }
    }
    return OBEYED;
}

static effect check_tunable(const allocator *which, setting tunable, problem *why)
{
    const char *listing = ask_loader(tunable.whole);
    text_list names = words_after(listing, "\n", ":\n");
    text_list of_malloc = {0};
    for (size_t i = 0; i < names.count; i++)
        if (text_after(names.items[i], "glibc.malloc."))
            text_list_add(&of_malloc, names.items[i]);
    if (of_malloc.count == 0) {
        problem_set(why, "this glibc does not list its tunables");
        return UNCHECKED;
    }
    text_list found = words_after(listing, arena_format("\n%s:", tunable.name), "\n");
    if (found.count == 0)
        return unknown(why, "tunable", tunable.name, of_malloc);
    const char *taken = found.items[0];
    const char *range = strstr(taken, "(min: ");
    if (!range) /* its value is text */
        return OBEYED;
    char *end;
    unsigned long long value = strtoull(tunable.value, &end, 0);
    /* A default can lie below the range, and is then listed as if the loader had taken it. */
    long long least = strtoll(text_after(range, "(min: "), NULL, 0);
    if (*end || end == tunable.value || value != strtoull(taken, NULL, 0) ||
        (least > 0 && value < (unsigned long long)least)) {
        problem_set(why, "%s takes a plain number %s, not '%.100s'", tunable.name, range,
                    tunable.value);
        return IGNORED;
    }
    return check_malloc_value(text_equal(which->name, "system") ? which->version
                                                                : gnu_get_libc_version(),
                              tunable.name, value, why);
}

static effect check_tunables(const allocator *which, setting given, problem *why)
{
    text_list tunables = text_split(given.value, ':');
    effect found = OBEYED;
    for (size_t i = 0; found == OBEYED && i < tunables.count; i++)
        if (*tunables.items[i])
            found = check_tunable(which, setting_of(tunables.items[i]), why);
    return found;
}

/* Each stands for the tunable of its name. */
static effect check_glibc(const allocator *which, setting given, problem *why)
{
    text_list aliases = text_split(
        "MALLOC_ARENA_MAX MALLOC_ARENA_TEST MALLOC_CHECK_ MALLOC_MMAP_MAX_ MALLOC_MMAP_THRESHOLD_ "
        "MALLOC_PERTURB_ MALLOC_TOP_PAD_ MALLOC_TRIM_THRESHOLD_",
        ' ');
    if (!text_list_has(aliases, given.name))
        return unknown(why, "variable", given.name, aliases);
    const char *name = recased(text_after(given.name, "MALLOC_"), tolower);
    int length = (int)strlen(name) - (name[strlen(name) - 1] == '_');
    name = arena_format("glibc.malloc.%.*s=", length, name);
    for (size_t i = 0; i < which->environment.count; i++) {
        const char *tunables = text_after(which->environment.items[i], "GLIBC_TUNABLES=");
        if (tunables && strstr(tunables, name)) {
            problem_set(why, "GLIBC_TUNABLES has %s, which comes first; set only one of the two",
                        arena_copy(name, strlen(name) - 1));
            return IGNORED;
        }
    }
    return check_tunable(which, setting_of(arena_format("%s%s", name, given.value)), why);
}

static const char *overhear(const allocator *which, const char *first, const char *second)
{
    return allocators_overhear(which, text_list_of((const char *[]){first, second, NULL}));
}

static const char *jemalloc_complaint(const char *said)
{
    text_list lines = words_after(said, "<jemalloc>: ", "\n");
    for (size_t i = 0; i < lines.count; i++) {
        const char *line = lines.items[i];
        bool confirms = text_after(line, "malloc_conf #") || text_after(line, "-- ");
        if (!confirms && strcasestr(line, "conf"))
            return line;
    }
    return NULL;
}

static effect check_jemalloc(const allocator *which, setting given, problem *why)
{
    const char *complaint = jemalloc_complaint(overhear(which, given.whole, NULL));
    if (complaint)
        problem_set(why, "jemalloc rejects the tuning (%s); correct %s", complaint, given.name);
    else if (!jemalloc_complaint(overhear(which, arena_format("%s=?", given.name), NULL)))
        problem_set(why, "this build of jemalloc does not read %s", given.name);
    else
        return OBEYED;
    return IGNORED;
}

/* When verbose it lists its options, with or without a prefix, and names an older spelling that it
 * still reads. An option that it calls deprecated_ does nothing. */
static effect check_mimalloc(const allocator *which, setting given, problem *why)
{
    const char *said = overhear(which, given.whole, "MIMALLOC_VERBOSE=1");
    text_list listed = words_after(said, "option '", "'");
    text_list options = {0};
    for (size_t i = 0; i < listed.count; i++)
        if (!text_after(listed.items[i], "deprecated_"))
            text_list_add(&options, recased(arena_format("mimalloc_%s", listed.items[i]), toupper));
    if (options.count == 0) {
        problem_set(why, "this mimalloc does not list its options");
        return UNCHECKED;
    }
    bool is_older =
        strcasestr(said, arena_format("\"%s\" is deprecated", given.name)) &&
        !strcasestr(said,
                    arena_format("\"%s\" is deprecated -- use \"mimalloc_deprecated_", given.name));
    if (!is_older && !text_list_has(options, recased(given.name, toupper)))
        return unknown(why, arena_format("mimalloc %s option", which->version), given.name,
                       options);
    if (!strcasestr(said, arena_format("%s has an invalid value", is_older ? "" : given.name)))
        return OBEYED;
    problem_set(why, "mimalloc rejects the value '%.100s'; give a number, true or false",
                given.value);
    return IGNORED;
}

static bool file_holds_string(const char *path, const char *text)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    void *bytes = file < 0 || fstat(file, &status) != 0
                      ? MAP_FAILED
                      : mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    if (file >= 0)
        close(file);
    if (bytes == MAP_FAILED)
        return false;
    bool holds = memmem(bytes, (size_t)status.st_size, text, strlen(text) + 1);
    munmap(bytes, (size_t)status.st_size);
    return holds;
}

static bool tunes(const char *variable, const memsys_kind *kind)
{
    /* The first also has tunables that are not malloc's, and the second is jemalloc's. */
    if (kind == &memsys_kind_system &&
        (text_after(variable, "GLIBC_TUNABLES=") || text_after(variable, "MALLOC_CONF=")))
        return strstr(variable, "glibc.malloc.");
    if (kind == &memsys_kind_mimalloc) /* it takes either case */
        variable = recased(variable, toupper);
    for (const char *const *start = kind->variables; *start; start++)
        if (text_after(variable, *start))
            return true;
    return false;
}

static bool tunes_memsys(const char *variable)
{
    return text_after(variable, "MEMSYS_MEMBARRIER=");
}

static effect check(const allocator *which, const memsys_kind *kind, setting given, problem *why)
{
    bool is_own = tunes(given.whole, kind);
    for (const memsys_kind *const *other = memsys_kinds; *other; other++) {
        if (!is_own && kind != &memsys_kind_generic && tunes(given.whole, *other)) {
            problem_set(why, "it tunes %s, and this is %s", (*other)->name, kind->name);
            return IGNORED;
        }
    }
    if (text_equal(given.name, "GLIBC_TUNABLES"))
        return check_tunables(which, given, why);
    if (is_own && kind == &memsys_kind_system)
        return check_glibc(which, given, why);
    if (is_own && kind == &memsys_kind_jemalloc)
        return check_jemalloc(which, given, why);
    if (is_own && kind == &memsys_kind_mimalloc)
        return check_mimalloc(which, given, why);
    /* The others cannot be asked, but a library that reads a variable must have its name. */
    if (tunes_memsys(given.whole) || file_holds_string(which->file, given.name))
        return OBEYED;
    problem_set(why, "%s does not name the variable %s", basename(which->file), given.name);
    return is_own ? IGNORED : UNCHECKED;
}

static const memsys_kind *kind_of(const allocator *which)
{
    const memsys_kind *const *listed = memsys_kinds;
    while (*listed && !text_equal((*listed)->name, which->name))
        listed++;
    return *listed ? *listed : &memsys_kind_generic;
}

text_list allocators_inherited_tuning(const char *name)
{
    text_list settings = {0};
    for (char **variable = environ; *variable; variable++)
        if (tunes(*variable, kind_of(&(allocator){.name = name})))
            text_list_add(&settings, text_shell_word(*variable));
    return settings;
}

bool allocators_obeys(const allocator *which, const char *assignment)
{
    problem why;
    return check(which, kind_of(which), setting_of(assignment), &why) == OBEYED;
}

bool allocators_probe(allocator *which, bool *absent, problem *error)
{
    if (!allocators_load(which, absent, error))
        return false;
    const memsys_kind *kind = kind_of(which);
    text_list settings = {0};
    for (char **variable = environ; *variable; variable++)
        if (tunes(*variable, kind) || tunes_memsys(*variable))
            text_list_add(&settings, *variable);
    size_t inherited = settings.count;
    for (size_t i = 0; i < which->tuning.count; i++)
        text_list_add(&settings, which->tuning.items[i]);

    for (size_t i = 0; i < settings.count; i++) {
        problem why;
        effect found = check(which, kind, setting_of(settings.items[i]), &why);
        settings.items[i] = text_shell_word(settings.items[i]);
        if (found == OBEYED)
            continue;
        problem_set(error, "%s%.200s %s '%s': %s", i < inherited ? "the inherited " : "",
                    settings.items[i],
                    found == IGNORED ? "would not tune" : "could not be checked for", which->label,
                    why.text);
        /* One slip in MALLOC_CONF can void the rest of it. */
        if (found == IGNORED && (i >= inherited || strstr(why.text, "jemalloc rejects")))
            return false;
        complain("%s", error->text);
        which->tuning_is_in_doubt = true;
    }
    which->tuned_by = text_join(settings, " ");
    return true;
}
