/* Explains why a program ran without the shim. It only words a failure that is already certain. */
#include "subjects/shim/session.h"

#include "base/system_file.h"

#include <elf.h>
#include <fcntl.h>
#include <link.h>
#include <sys/stat.h>
#include <unistd.h>

bool session_find_program_header(int descriptor, uint32_t type, Elf64_Phdr *segment)
{
    Elf64_Ehdr header;
    if (pread(descriptor, &header, sizeof header, 0) != sizeof header)
        return false;
    for (size_t i = 0; i < header.e_phnum; i++)
        if (pread(descriptor, segment, sizeof *segment,
                  (off_t)(header.e_phoff + i * sizeof *segment)) == sizeof *segment &&
            segment->p_type == type)
            return true;
    return false;
}

static const char *judge(int descriptor)
{
    struct stat status;
    ElfW(Ehdr) header;
    if (fstat(descriptor, &status) != 0 ||
        pread(descriptor, &header, sizeof header, 0) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return NULL;
    if (header.e_ident[EI_CLASS] != ELFCLASS64)
        return "it is a 32-bit program; build it for 64 bits";
    if (!session_find_program_header(descriptor, PT_INTERP, &(Elf64_Phdr){0}))
        return "it is statically linked; link it dynamically";
    if (((status.st_mode & S_ISUID) && status.st_uid != getuid()) ||
        ((status.st_mode & S_ISGID) && status.st_gid != getgid()))
        return "it is set-uid or set-gid, so the loader ignores LD_PRELOAD; run a copy without "
               "that bit";
    return NULL;
}

const char *session_explain_absence(const char *program)
{
    int descriptor =
        open(system_file_find_program(program) ?: program, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    const char *cause = descriptor < 0 ? NULL : judge(descriptor);
    if (descriptor >= 0)
        close(descriptor);
    return cause ? cause
                 : "the loader did not start it with the shim, as when a library is missing, "
                   "a script's interpreter is static, or a wrapper has limited its memory or "
                   "dropped its capabilities; see that it runs alone and is linked dynamically, "
                   "and run it without such a wrapper";
}
