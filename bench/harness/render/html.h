/* One self-contained page: its own policy forbids it to load anything. */
#pragma once

#include "render/page.h"

/* Up to the title, inside <main>. A page may have a script only if it has a `scripted_style`. */
page html_begin_document(FILE *stream, const char *title, const char *scripted_style);
void html_end_document(FILE *stream);
/* Inside <div class="cards">. `style` is a class: good, bad, warning or none. */
void html_write_card(FILE *stream, const char *name, const char *style, const char *answer,
                     const char *detail);
