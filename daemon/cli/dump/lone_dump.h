/* One look at one process, with no service. */
#pragma once

#include "model/process.h"
#include "model/request.h"

/* Logs why it fails. A worker that falls short is no failure: the report then says so. */
int dump_process(uint32_t pid, enum dump_depth depth, struct process *process);
