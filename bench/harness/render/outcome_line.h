/* A command's last line, for the top of a document. */
#pragma once

#include "outcome/outcome.h"
#include "render/page.h"

/* The summary is that of outcome_line. */
static inline void page_write_outcome(const page *to, const claim_list *claims, const char *summary)
{
    to->paragraph(to, outcome_status(claims) == EXIT_WELL ? TONE_GOOD : TONE_BAD,
                  outcome_line(claims, summary));
}
