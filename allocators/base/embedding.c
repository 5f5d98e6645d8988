/* mk/library.mk compiles this once more for the archive, with the list of exported names. Each is
 * made protected: the copy still exports it, but its own calls cannot go to another copy. In
 * libmemsys.so that would break programs that are not position-independent. */
#include "base/embedding.h"

#include "base/dynamic.h"

#include <dlfcn.h>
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

/* Threads run the library's key destructors when they exit, even after a dlclose. */
static __attribute__((constructor)) void stay_loaded(void)
{
    Dl_info info;
    struct link_map *file = NULL;
    if (dladdr1(&memsys_embedding, &info, (void **)&file, RTLD_DL_LINKMAP) && *file->l_name &&
        !(memsys_dynamic_number(file, DT_FLAGS_1) & DF_1_NODELETE))
        dlopen(file->l_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}
