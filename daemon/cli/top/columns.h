/* The columns of the process table. One shows only while some row has a value for it. */
#pragma once

#include "cli/top/activity.h"
#include "format/paint.h"

enum column_id {
    COLUMN_PID,
    COLUMN_USER,
    COLUMN_STATE,
    COLUMN_PROGRESS,
    COLUMN_JOB,
    COLUMN_RANK,
    COLUMN_GPU,
    COLUMN_THREADS,
    COLUMN_RUNNING,
    COLUMN_BLOCKED,
    COLUMN_CPU,
    COLUMN_MEMORY,
    COLUMN_STARVED,
    COLUMN_ACTIVITY,
    COLUMN_WAIT,
    COLUMN_COMMAND,
    COLUMN_REASON,
    COLUMN_COUNT,
};

struct cell {
    char *text;      /* NULL if the row has no value */
    uint64_t weight; /* sorts before the text does, heaviest first */
    enum paint paint;
};

struct column {
    const char *title;
    struct cell (*cell_of)(const struct node_row *row, const struct activities *activities);
    bool is_number;
    size_t max_width;
    size_t min_screen_width; /* a narrower screen does without it */
};

extern const struct column columns[COLUMN_COUNT];
