/* A job's dump as text, with equal processes in one block. */
#pragma once

#include "cli/whole_job.h"
#include "format/text.h"

void report_job_dump(struct text *text, const struct job_dump *job, struct text_style style);
