/* What a copy of libmemsys.a needs inside someone else's shared library. */
#pragma once

extern const char memsys_embedding;
