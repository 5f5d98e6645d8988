/* What a copy of libmemsys.a needs inside someone else's shared library. */
#ifndef MEMSYS_EMBEDDING_H
#define MEMSYS_EMBEDDING_H

extern const char memsys_embedding;

#endif
