/* A command line as reports show it. */
#pragma once

#include <stddef.h>

/* A command line from its NUL-separated arguments, with secrets masked; NULL if there are none. */
char *command_from_arguments(const char *arguments, size_t size);
