/* A comparison of two reports of exec, for people and for programs. */
#pragma once

#include "benchmark/present/verdict.h"
#include "program/analysis/exec_comparison.h"

extern const verdict_view exec_changes_view;
/* Gives each check's claim its figures and stacks, for JUnit. */
void exec_changes_add_details(const comparison *whole);
