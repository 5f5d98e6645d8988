/* exec's report as one page of HTML. */
#pragma once

#include "program/present/leaks.h"
#include "program/present/memory.h"
#include "program/present/program.h"

/* `leaks` is NULL if they are not judged. */
void document_write(FILE *stream, const program_report *program, const memory_report *memory,
                    const leak_verdict *leaks, const leak_rules *rules);
