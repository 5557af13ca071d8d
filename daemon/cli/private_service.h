/* Root can look at a node that has no service: it gets one of its own, which ends when it does. */
#pragma once

#include "model/node.h"

/* May fork, so call it before any thread is started. Returns the socket that answered; or NULL,
 * with the reason logged. */
const char *read_node_from_any_service(struct node *node);
