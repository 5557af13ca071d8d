/* One screen as text, for --once and for pipes. */
#pragma once

#include "base/text.h"
#include "model/node.h"

void plain_add_node(struct text *text, const struct node *node, bool is_by_process, bool colour);
