/* A stream that collects text in memory. open_memstream drops what does not fit without setting
 * the stream's error flag, so that half a text would pass for a whole one. This one tells. */
#pragma once

#include "base/list.h"

#include <stdio.h>

/* `text` starts empty, and is the caller's to free with memsys_list_free. NULL without memory. */
FILE *text_stream_open(memsys_bytes *text);
/* Adds a terminator, which counts. False if the stream is NULL, or if anything is missing. */
bool text_stream_close(FILE *stream);
