/* A trace of futexes as text for people. */
#pragma once

#include "model/futex_report.h"
#include "report/text.h"

void report_futexes(struct text *text, const struct futex_report *report, struct text_style style);
