#pragma once

#include "render/page.h"

/* GitHub's Markdown, starting with the title. No text can become markup, a link or a mention. */
page markdown_page(FILE *stream, const char *title);
