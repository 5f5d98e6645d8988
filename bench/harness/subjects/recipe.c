#include "subjects/recipe.h"

#include "subjects/deploy.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <unistd.h>

/* Debian names a library's package after its soname. */
static const struct {
    const char *soname, *package;
} packages[] = {
    {"libjemalloc.so.2", "libjemalloc2"},
    {"libmimalloc.so.2", "libmimalloc2.0"},
    {"libmimalloc.so.3", "libmimalloc3"},
    {"libtcmalloc_minimal.so.4", "libtcmalloc-minimal4"},
    {"libtcmalloc.so.4", "libgoogle-perftools4"},
    {"libtbbmalloc_proxy.so.2", "libtbbmalloc2"},
};

/* Runtimes read these to decide how much of their memory comes from malloc, or in what pages. */
static const char *const inherited_starts[] = {
    "PYTHONMALLOC=",   "USE_ZEND_ALLOC=", "ARROW_DEFAULT_MEMORY_POOL=", "NUMPY_MADVISE_HUGEPAGE=",
    "GLIBC_TUNABLES=", "G_SLICE=",        "GLIBCXX_FORCE_NEW=",         "RUBY_GC_"};

/* Or the library has no folder, and the loader finds it there. */
static bool is_in_system_folder(const char *library)
{
    const char *below_usr = text_after(library, "/usr");
    return !strchr(library, '/') ||
           fnmatch("/lib/*-linux-*/*", below_usr ? below_usr : library, FNM_PATHNAME) == 0;
}

/* An upgrade replaces libmimalloc.so.2.0, and keeps the link libmimalloc.so.2. Where the loader
 * found it by that name alone, it will on any architecture. */
static const char *lasting_name(const allocator *which)
{
    const char *file = deploy_file(which);
    const char *version = strstr(basename(file), ".so.");
    if (!version)
        return file;
    const char *link = arena_copy(file, (size_t)(strchrnul(version + strlen(".so."), '.') - file));
    if (!deploy_is_same_file(link, file))
        return file;
    return !strchr(which->source, '/') && is_in_system_folder(link) ? basename(link) : link;
}

static bool affects_allocation(const char *variable)
{
    for (size_t i = 0; i < LENGTH(inherited_starts); i++)
        if (text_after(variable, inherited_starts[i]))
            return true;
    return false;
}

const char *recipe_variables(const allocator *which, text_list arguments)
{
    text_list words = {0};
    if (!text_equal(which->name, "system"))
        text_list_add(&words, text_shell_word(arena_format("LD_PRELOAD=%s", lasting_name(which))));
    text_list tuning = text_shell_words(which->tuned_by);
    for (char **variable = environ; *variable; variable++)
        if (affects_allocation(*variable) && !text_list_has(tuning, *variable))
            text_list_add(&words, text_shell_word(*variable));
    for (size_t i = 0; i < tuning.count; i++)
        if (!text_after(tuning.items[i], "MEMSYS_"))
            text_list_add(&words, text_shell_word(tuning.items[i]));
    bool is_env = text_equal(basename(arguments.items[0]), "env");
    for (size_t i = 1; is_env && i < arguments.count && strchr(arguments.items[i], '='); i++)
        if (affects_allocation(arguments.items[i]))
            text_list_add(&words, text_shell_word(arguments.items[i]));
    return text_join(words, " ");
}

typedef struct variables {
    text_list names, values;
} variables;

/* As in the runs, a later value replaces an earlier one, but glibc's tunables add up. */
static variables read_variables(const char *line)
{
    variables found = {0};
    text_list words = text_shell_words(line);
    for (size_t i = 0; i < words.count; i++) {
        size_t length = strspn(words.items[i], TEXT_VARIABLE_LETTERS);
        if (length == 0 || words.items[i][length] != '=')
            continue;
        const char *name = arena_copy(words.items[i], length), *value = words.items[i] + length + 1;
        size_t at = 0;
        while (at < found.names.count && !text_equal(found.names.items[at], name))
            at++;
        if (at == found.names.count) {
            text_list_add(&found.names, name);
            text_list_add(&found.values, "");
        }
        bool adds = text_equal(name, "GLIBC_TUNABLES") && *found.values.items[at];
        found.values.items[at] =
            adds ? arena_format("%s:%s", found.values.items[at], value) : value;
    }
    return found;
}

static const char *escaped(const char *text, const char *specials, char escape)
{
    char *copy = arena_alloc(2 * strlen(text) + 1, 1);
    for (char *end = copy; *text; *end++ = *text++)
        if (strchr(specials, *text))
            *end++ = escape;
    return copy;
}

static const char *package_of(const char *library)
{
    for (size_t i = 0; library && i < LENGTH(packages); i++)
        if (text_equal(basename(library), packages[i].soname) && is_in_system_folder(library))
            return packages[i].package;
    return NULL;
}

/* The library must be there before LD_PRELOAD names it. COPY reads its list as JSON, and then
 * expands each item as it would a word. */
static const char *fetch_in_dockerfile(const char *library, const char *package)
{
    if (package)
        return arena_format("RUN apt-get update && apt-get install -y --no-install-recommends %s",
                            package);
    const char *path = escaped(escaped(library, "\\\"'$", '\\'), "\\\"", '\\');
    return arena_format("COPY [\"%s\", \"%s\"]", basename(path), path);
}

recipe recipe_write(const char *line, const char *command_line)
{
    variables all = read_variables(line);
    text_list shell = {0}, dockerfile = {0}, systemd = {0};
    const char *package = NULL;
    bool is_printable = true;
    text_list_add(&systemd, "[Service]");
    for (size_t i = 0; i < all.names.count; i++) {
        const char *name = all.names.items[i], *value = all.values.items[i];
        /* Where glibc takes the place of a program's own allocator, there is nothing to fetch. */
        if (text_equal(name, "LD_PRELOAD") && !text_after(value, "libc.so")) {
            package = package_of(value);
            text_list_add(&dockerfile, fetch_in_dockerfile(value, package));
        }
        is_printable &= text_printable(value) == value;
        text_list_format(&shell, "%s=%s", name, text_shell_word(value));
        text_list_format(&dockerfile, "ENV %s=\"%s\"", name, escaped(value, "\\\"$", '\\'));
        text_list_format(&systemd, "Environment=\"%s=%s\"", name,
                         escaped(escaped(value, "\\\"", '\\'), "%", '%'));
    }
    text_list_add(&shell, command_line);
    return (recipe){text_shell_pasteable(text_join(shell, " ")),
                    is_printable ? text_join(dockerfile, "\n") : NULL,
                    is_printable ? text_join(systemd, "\n") : NULL, package};
}
