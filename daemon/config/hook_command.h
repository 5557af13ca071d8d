/* The value of a hook's key, as a program and its arguments. */
#pragma once

#include <stdbool.h>

#include "base/vec.h"

/* Splits at blanks that are outside '...' and "...". Returns false if a quote is left open. */
bool hook_command_split(const char *line, string_list *words);

/* Replaces a bare name by its path. Returns a negative errno if it cannot be run. */
int hook_command_find_program(char **name);
