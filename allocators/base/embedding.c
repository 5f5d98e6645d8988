/* mk/library.mk compiles this once more for the archive, with the list of exported names. Each is
 * made protected: the copy still exports it, but its own calls cannot go to another copy. In
 * libmemsys.so that would break programs that are not position-independent. */
#include "base/embedding.h"

#include <dlfcn.h>
#include <link.h>
#include <stdbool.h>
#include <stddef.h>

const char memsys_embedding = 0;

#ifdef MEMSYS_EXPORTS
/* Weak, or every member of the archive would be linked. The assembler keeps only names in use. */
#define X(name, type)                                                                              \
    __asm__(".weak " #name "\n.protected " #name "\n.type " #name ", " #type "\n"                  \
            ".pushsection .memsys.exports, \"\"\n.reloc ., BFD_RELOC_NONE, " #name                 \
            "\n.byte 0\n.popsection");
#include MEMSYS_EXPORTS
#endif

static bool can_be_unloaded(const struct link_map *file)
{
    for (const ElfW(Dyn) *entry = file->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_FLAGS_1 && (entry->d_un.d_val & DF_1_NODELETE))
            return false;
    return *file->l_name != '\0';
}

/* Threads run the library's key destructors when they exit, even after a dlclose. */
static __attribute__((constructor)) void stay_loaded(void)
{
    Dl_info info;
    struct link_map *file = NULL;
    if (dladdr1(&memsys_embedding, &info, (void **)&file, RTLD_DL_LINKMAP) && can_be_unloaded(file))
        dlopen(file->l_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}
