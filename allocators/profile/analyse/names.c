#include "profile/analyse/names.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#define WORD_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

enum { LONGEST_PARAMETERS = 32, DRAFT_SIZE = 512 };

typedef struct draft {
    char text[DRAFT_SIZE];
    size_t length;
    size_t depth, group; /* of brackets, and where the outermost opened */
    size_t word;         /* after the latest space outside them */
    size_t start;        /* after the return type */
    bool has_start;
} draft;

static void put(draft *to, const char *text, size_t length)
{
    if (length >= sizeof to->text - to->length)
        length = sizeof to->text - to->length - 1;
    memcpy(to->text + to->length, text, length);
    to->length += length;
    to->text[to->length] = '\0';
}

bool memsys_starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* In parentheses, '<' and '>' may be operators. */
static const char *after_arguments(const char *at)
{
    size_t angles = 0, parentheses = 0;
    do {
        if (*at == '(')
            parentheses++;
        else if (*at == ')' && parentheses)
            parentheses--;
        else if (!parentheses && *at == '<')
            angles++;
        else if (!parentheses && *at == '>' && at[-1] != '-')
            angles--;
    } while (*++at && angles);
    return at;
}

static void end_return_type(draft *to)
{
    if (!to->has_start && !to->depth) {
        to->start = to->word;
        to->has_start = true;
    }
}

static const char *take_word(draft *to, const char *at)
{
    if (memsys_starts_with(at, "__cxx11::") || memsys_starts_with(at, "__1::"))
        return strchr(at, ':') + 2;
    size_t length = strspn(at, WORD_LETTERS);
    if (length == strlen("operator") && memsys_starts_with(at, "operator")) {
        end_return_type(to);
        length += memsys_starts_with(at + length, "()") || memsys_starts_with(at + length, "[]")
                      ? 2
                      : strspn(at + length, at[length] == '<' ? "<=>" : ">=+-*/%!&|^~,");
        length += memsys_starts_with(at + length, " <");
    }
    put(to, at, length);
    return at + length;
}

static void take_sign(draft *to, char sign, bool follows_name)
{
    if (sign == '(' && follows_name)
        end_return_type(to);
    if (strchr("({<", sign) && to->depth++ == 0)
        to->group = to->length + 1;
    if (strchr(")}>", sign) && to->depth && --to->depth == 0 && sign == ')' &&
        to->length > to->group + LONGEST_PARAMETERS) {
        to->length = to->group;
        put(to, "...", 3);
    }
    put(to, &sign, 1);
    if (sign == ' ' && !to->depth)
        to->word = to->length;
}

const char *memsys_short_name(const char *name, char room[MEMSYS_SHORT_NAME_SIZE])
{
    draft made = {.length = 0};
    bool follows_name = false;
    for (const char *at = name; *at;) {
        if (strchr(WORD_LETTERS, *at)) {
            at = take_word(&made, at);
            follows_name = true;
        } else if (memsys_starts_with(at, "[abi:") || memsys_starts_with(at, " [clone ")) {
            at += strcspn(at, "]");
            at += *at != '\0';
        } else if (*at == '<' && follows_name) { /* else it is Rust's <Type as Trait> */
            at = after_arguments(at);
            put(&made, "<>", 2);
        } else if (memsys_starts_with(at, "::<") && !memsys_starts_with(at, "::<impl ")) {
            at += 2;
        } else {
            take_sign(&made, *at++, follows_name);
            follows_name = false;
        }
    }
    if (snprintf(room, MEMSYS_SHORT_NAME_SIZE, "%s", made.text + made.start) >=
        MEMSYS_SHORT_NAME_SIZE)
        memcpy(room + MEMSYS_SHORT_NAME_SIZE - sizeof "...", "...", sizeof "...");
    return room;
}

size_t memsys_length_without_suffix(const char *name, size_t length)
{
    static const char *const suffixes[] = {".constprop", ".isra",       ".part",       ".cold",
                                           ".lto_priv",  ".llvm",       ".localalias", ".clone",
                                           ".__uniq",    ".specialized"};
    const char *end = name + length;
    for (const char *dot = name; (dot = memchr(dot, '.', (size_t)(end - dot))); dot++) {
        for (size_t i = 0; i < sizeof suffixes / sizeof *suffixes; i++) {
            size_t size = strlen(suffixes[i]), left = (size_t)(end - dot);
            if (size > left || memcmp(dot, suffixes[i], size) != 0)
                continue;
            /* Go's names have dots too, as in main.clone. */
            bool is_numbered =
                left > size + 1 && dot[size] == '.' && isdigit((unsigned char)dot[size + 1]);
            if (is_numbered || (left == size && strstr(".cold.localalias", suffixes[i])))
                return (size_t)(dot - name);
        }
    }
    return length;
}

static bool matches(const char *text, const char *const *patterns, int flags)
{
    while (*patterns && fnmatch(*patterns, text, flags) != 0)
        patterns++;
    return *patterns;
}

bool memsys_module_is_runtime(const char *path)
{
    static const char *const starts[] = {"libc.so",  "libstdc++.so", "libc++.so", "libc++abi.so",
                                         "ld-linux", "libgcc_s.so",  "libstd-"};
    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++)
        if (memsys_starts_with(basename(path), starts[i]))
            return true;
    return false;
}

bool memsys_frame_is_plumbing(const memsys_frame *frame)
{
    static const char *const files[] = {"*/include/c++/*", "/rustc/*", "*/library/alloc/src/*",
                                        NULL};
    static const char *const standard[] = {"std::*",   "__gnu_cxx::*", "operator new*",
                                           "__rust_*", "__rdl_*",      NULL};
    /* A C++ program may have namespaces of these names, but its functions have parameters. */
    static const char *const rusts[] = {"alloc::*", "core::*", "hashbrown::*",   "<alloc::*",
                                        "<core::*", "<std::*", "<* as alloc::*", NULL};
    /* A name that merely ends in _alloc is more often a constructor, which is worth seeing. */
    static const char *const wrappers[] = {"*[mcxz]alloc",    "*realloc",       "*[mc]alloc[0-9]",
                                           "*[mc]alloc_n",    "*[mc]alloc0_n",  "*realloc_n",
                                           "*alloc*array",    "*malloczero",    "*memalign",
                                           "*strdup",         "*strndup",       "*memdup",
                                           "*alloc_usable*",  "palloc*",        "ngx_p*alloc*",
                                           "ngx_alloc",       "sqlite3*alloc*", "dbMallocRaw*",
                                           "mallocWithAlarm", "Perl_safesys*",  NULL};
    char room[MEMSYS_SHORT_NAME_SIZE];
    const char *name = memsys_short_name(frame->function, room);
    if (memsys_module_is_runtime(frame->module) || matches(frame->file, files, 0) ||
        matches(name, standard, 0) || (!strchr(name, '(') && matches(name, rusts, 0)))
        return true;
    room[strcspn(room, "(.")] = '\0';
    return matches(room, wrappers, FNM_CASEFOLD);
}
