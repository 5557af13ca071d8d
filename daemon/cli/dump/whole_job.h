/* mlmon dump --job: every process of a live job. */
#pragma once

#include "model/process.h"
#include "model/request.h"

struct job_dump {
    char *id;
    VEC(struct process) processes; /* by pid */
    string_list remarks;           /* on those that could not be read */
};

extern const struct schema job_dump_schema;

/* Reads the job that `pid` is in. Logs why it fails. */
int job_dump_read(uint32_t pid, enum dump_depth depth, struct job_dump *job);
void job_dump_clear(struct job_dump *job);
