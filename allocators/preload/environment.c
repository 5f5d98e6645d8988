/* Follows a child whose environment lacks what makes the shim start, as after `env -i`: the missing
 * variables are put back. A child of vfork runs this, so it writes only to the caller's stack. */
#include "backends/kind.h"
#include "preload/shim.h"

#include <errno.h>
#include <unistd.h>

#define PRELOAD "LD_PRELOAD="

/* The copy goes on the program's stack. A child with more than this is left as it is. */
enum { MOST_ROOM = 16 << 10 };

/* On some CPUs, libc's strstr, strcspn and strpbrk put tables on the stack, of up to 2 KiB. */
static bool contains(const char *text, const char *part)
{
    size_t length = strlen(part);
    while (*text && strncmp(text, part, length) != 0)
        text++;
    return *text != '\0';
}

/* The entry that sets the same variable as `setting`, or NULL. */
static char *const *find(char *const *environment, const char *setting)
{
    size_t name_size = (size_t)(strchr(setting, '=') - setting) + 1;
    for (; environment && *environment; environment++)
        if (strncmp(*environment, setting, name_size) == 0)
            return environment;
    return NULL;
}

static const char *next_setting(const char *setting)
{
    return setting + strlen(setting) + 1;
}

static const char *shim_path(void)
{
    return shim.header->environment + strlen(PRELOAD);
}

/* The entry for LD_PRELOAD, if it names other libraries alone. */
static char *const *find_other_preload(char *const *environment)
{
    char *const *entry = find(environment, PRELOAD);
    return entry && !contains(*entry, shim_path()) ? entry : NULL;
}

/* `access` goes by the real user, as the new program will once it has lost its capabilities. */
static segment_obstacle try_paths(void)
{
    int saved_errno = errno;
    segment_obstacle obstacle = SEGMENT_NO_OBSTACLE;
    if (access(shim_segment_path(), R_OK | W_OK) != 0)
        obstacle = errno == ENOENT ? SEGMENT_OTHER_ROOT : SEGMENT_OTHER_USER;
    else if (access(shim_path(), R_OK) != 0)
        obstacle = SEGMENT_OTHER_ROOT;
    errno = saved_errno;
    return obstacle;
}

void shim_environment_prepare_go(void)
{
    static const char wanted[] = "GODEBUG=clobberfree=1";
    char **entry = (char **)find(environ, wanted);
    if (!entry || contains(*entry, "clobberfree="))
        return;
    const char *others = strchr(*entry, '=') + 1;
    char *both = shim_private_alloc(0, sizeof wanted + 1 + strlen(others));
    if (both) {
        stpcpy(stpcpy(stpcpy(both, wanted), *others ? "," : ""), others);
        *entry = both;
    }
}

shim_child shim_environment_examine(char *const *environment)
{
    if (shim_sandbox_keep_out(environment))
        return (shim_child){.obstacle = SEGMENT_SANDBOX};
    if (!shim.header || !shim.settings.follows)
        return (shim_child){.obstacle = SEGMENT_NO_OBSTACLE};
    char *const *session = find(environment, SEGMENT_VARIABLE "=");
    if (session && !contains(*session, shim_segment_path()))
        return (shim_child){.obstacle = SEGMENT_OTHER_SESSION};
    shim_child child = {.obstacle = shim.header->filters_seen ? SEGMENT_NO_OBSTACLE : try_paths()};
    size_t missing = 0;
    for (const char *setting = shim.header->environment; *setting; setting = next_setting(setting))
        missing += !find(environment, setting);
    char *const *preload = find_other_preload(environment);
    if (child.obstacle || (!missing && !preload))
        return child;
    child.entries = missing + 1;
    for (char *const *entry = environment; entry && *entry; entry++)
        child.entries++;
    size_t room = child.entries * sizeof(char *) +
                  (preload ? strlen(*preload) + sizeof ":" + strlen(shim_path()) : 0);
    child.room = room <= MOST_ROOM ? room : 0;
    return child;
}

char *const *shim_environment_restore(char *const *environment, shim_child child, void *room)
{
    if (!child.room)
        return environment;
    char **copy = room;
    size_t count = 0;
    for (; environment && environment[count]; count++)
        copy[count] = environment[count];
    /* The shim goes before an allocator that it can count on top of, and after anything else, which
     * may be a sanitizer or another malloc that must come first. */
    char *const *preload = find_other_preload(environment);
    if (preload) {
        char *both = copy[preload - environment] = (char *)(copy + child.entries);
        const char *theirs = *preload + strlen(PRELOAD);
        bool is_known = !strchr(theirs, ':') && !strchr(theirs, ' ') && memsys_kind_of_file(theirs);
        stpcpy(stpcpy(stpcpy(stpcpy(both, PRELOAD), is_known ? shim_path() : theirs), ":"),
               is_known ? theirs : shim_path());
    }
    for (char *setting = shim.header->environment; *setting; setting += strlen(setting) + 1)
        if (!find(environment, setting))
            copy[count++] = setting;
    copy[count] = NULL;
    return copy;
}
