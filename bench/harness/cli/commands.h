/* The commands that there are, and the parser of their options. */
#pragma once

#include "base/command.h"

/* Ends with NULL. */
extern const command *const commands[];
extern const command *const default_command;

/* Fills zeroed settings. *wants_help is set by --help or -h, and parsing then stops. */
bool options_parse(const command *which, text_list words, void *settings, text_list *operands,
                   bool *wants_help, problem *error);
/* The help, with the choices or the range, and the default. */
const char *option_explain(const option *row);
