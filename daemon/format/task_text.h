/* A process's asyncio tasks as text. */
#pragma once

#include "format/text.h"

void report_tasks(struct text *text, const struct process *process, struct text_style style);
