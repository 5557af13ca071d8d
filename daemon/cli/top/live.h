/* The loop of the live view. */
#pragma once

#include "model/node.h"

/* Takes `first`, and shows the node until the user quits. Logs a failure. A signal that ends the
 * view ends the process too, once the terminal is restored. */
int live_run(const char *socket_path, struct node first, bool is_by_process, bool colour);
