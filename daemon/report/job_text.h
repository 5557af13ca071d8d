/* A job as text for people. */
#pragma once

#include "report/job.h"
#include "report/text.h"

void report_job(struct text *text, const struct job *job, struct text_style style);
