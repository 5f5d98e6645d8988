#pragma once

#include "cli/commands.h"

void help_print_overview(void);
void help_print_command(const command *which);
/* "--name=ARGUMENT" */
const char *help_option_form(const option *row);
