/* The value of --on-incident, as a program and its arguments. */
#pragma once

#include <stdbool.h>

#include "base/vec.h"

/* Splits at blanks that are outside '...' and "...". Returns false if a quote is left open. */
bool hook_command_split(const char *line, string_list *words);

/* Fills `command` for exec: the program's path first, and NULL last. Logs why it fails. */
bool hook_command_prepare(const char *line, string_list *command);
