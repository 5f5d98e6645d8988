#include "profile/analyse/wildcards.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

/* Of f(char*), g(void (*)(int)) and operator*=(int); but not of f(*), f(int, *) or operator*. */
static bool is_in_name(const char *part, const char *star)
{
    const char *last_open = memrchr(part, '(', (size_t)(star - part));
    const char *keyword = memmem(part, (size_t)(star - part), "operator", strlen("operator"));
    if (keyword && (!last_open || last_open < keyword) && strchr(star, '(')) {
        unsigned char next = (unsigned char)keyword[strlen("operator")];
        if (!isalnum(next) && next != '_' && next != ':')
            return true;
    }
    if (!last_open || !strchr(star, ')'))
        return false;
    return star[-1] == '(' ? star - part >= 2 && strchr(" *", star[-2]) : !strchr(", <", star[-1]);
}

const char *memsys_part_next_wildcard(const char *part, size_t from)
{
    const char *star = strchr(part + from, '*');
    while (star && is_in_name(part, star))
        star = strchr(star + 1, '*');
    return star;
}

/* Taking each piece between stars at its first occurrence leaves the most room for the rest.
 * `part` is the whole pattern if it is one, and otherwise NULL. */
static bool occurs(const char *pattern, const char *end, bool at_start, bool at_end,
                   const char *part, const char *name)
{
    for (const char *name_end = name + strlen(name);; at_start = false) {
        const char *star = part ? memsys_part_next_wildcard(part, (size_t)(pattern - part))
                                : memchr(pattern, '*', (size_t)(end - pattern));
        size_t piece = (size_t)((star ? star : end) - pattern);
        size_t left = (size_t)(name_end - name);
        const char *from = !star && at_end && piece <= left ? name_end - piece : name;
        const char *found = memmem(from, (size_t)(name_end - from), pattern, piece);
        if (!found || (at_start && found != name))
            return false;
        if (!star)
            return true;
        name = found + piece;
        pattern = star + 1;
    }
}

bool memsys_pattern_matches(const char *pattern, size_t length, const char *name)
{
    const char *end = pattern + length;
    bool at_start = pattern < end && pattern[0] == '^';
    pattern += at_start;
    bool at_end = pattern < end && end[-1] == '$';
    return name[0] && occurs(pattern, end - at_end, at_start, at_end, NULL, name);
}

bool memsys_part_matches(const char *part, const char *name)
{
    return occurs(part, strchr(part, '\0'), true, true, part, name);
}

bool memsys_glob_matches(const char *pattern, const char *name)
{
    return fnmatch(pattern, name, FNM_NOESCAPE) == 0;
}
