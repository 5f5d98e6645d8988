/* What `history` prints and writes. */
#pragma once

#include "commands/history/past.h"
#include "render/page.h"

#include <jansson.h>

/* What was read, and the table of changes: those that fail, and the latest `most` in all. A fifth
 * as many of the claims that were not judged follow. */
void past_write(const page *to, const past *all, const past_verdict *found, size_t most);
void past_write_html(FILE *stream, const past *all, const past_verdict *found);
json_t *past_to_json(const past *all, const past_verdict *found);
