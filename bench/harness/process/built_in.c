#include "process/built_in.h"

#include "base/arena.h"
#include "base/list.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { LONGEST_SIGN = 40, CHUNK = 1 << 16 };

/* Each sign is cut in two, or this program would have them all. Python has mimalloc from 3.13 on,
 * for those who ask, and is judged by what it takes from malloc either way. */
static const struct sign {
    const char *allocator, *start, *rest;
} signs[] = {{NULL, "PYTHON", "MALLOC"},
             {"jemalloc", "<jemalloc>", ": Error in "},
             {"mimalloc", "mimalloc: ", "warning: "},
             {"tcmalloc", "Attempt to free ", "invalid pointer"}};

/* The index of the first sign that is there, if that is below `found`. */
static size_t search(int file, const Elf64_Phdr *segment, size_t found)
{
    static char bytes[CHUNK + LONGEST_SIGN];
    for (uint64_t done = 0; done < segment->p_filesz; done += CHUNK) {
        ssize_t size = pread(file, bytes, sizeof bytes, (off_t)(segment->p_offset + done));
        if (size <= 0)
            break;
        for (size_t i = 0; i < found; i++) {
            char sign[LONGEST_SIGN];
            const char *end =
                stpcpy(stpcpy(sign, *(const char *const volatile *)&signs[i].start), signs[i].rest);
            if (memmem(bytes, (size_t)size, sign, (size_t)(end - sign)))
                found = i;
        }
    }
    return found;
}

static const char *look_in(const char *path)
{
    size_t found = LENGTH(signs);
    Elf64_Ehdr header;
    Elf64_Phdr segment;
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return NULL;
    bool is_elf = pread(file, &header, sizeof header, 0) == sizeof header &&
                  memcmp(header.e_ident, ELFMAG, SELFMAG) == 0;
    for (size_t i = 0; is_elf && i < header.e_phnum; i++)
        if (pread(file, &segment, sizeof segment, (off_t)(header.e_phoff + i * sizeof segment)) ==
                sizeof segment &&
            segment.p_type == PT_LOAD && !(segment.p_flags & PF_W))
            found = search(file, &segment, found);
    close(file);
    return found < LENGTH(signs) ? signs[found].allocator : NULL;
}

const char *built_in_allocator(const char *path)
{
    static memsys_dictionary paths;
    static MEMSYS_LIST(const char *) answers;
    uint32_t number = memsys_dictionary_number(&paths, path, strlen(path));
    if (!paths.failed && number < answers.count)
        return answers.items[number];
    const char *answer = look_in(path);
    if (number == answers.count)
        memsys_list_push(&answers, &answer);
    return answer;
}
