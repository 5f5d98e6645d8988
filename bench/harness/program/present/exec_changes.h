/* A comparison of two reports of exec, for people and for programs. */
#pragma once

#include "benchmark/present/verdict.h"
#include "program/analysis/exec_comparison.h"

void exec_changes_write_files(const verdict_outputs *to, const exec_comparison *whole,
                              const char *base_name, const char *new_name);
/* Writes those, JUnit and the screen, and returns the exit status. */
int exec_changes_write(const verdict_outputs *to, const exec_comparison *whole,
                       const char *base_name, const char *new_name);
