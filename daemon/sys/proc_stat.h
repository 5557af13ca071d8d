/* The line in /proc/PID/stat. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "task_records.h"

/* As proc(5) numbers them. */
enum stat_field {
    STAT_FIRST_NUMBER = 4,
    STAT_PARENT = 4,
    STAT_MINOR_FAULTS = 10,
    STAT_THREADS = 20,
    STAT_START = 22,
    STAT_RESIDENT_PAGES = 24,
    STAT_CODE = 26,
    STAT_STACK = 28,
    STAT_ARGUMENTS = 48,
    STAT_ARGUMENTS_END,
    STAT_ENVIRONMENT,
    STAT_ENVIRONMENT_END,
    STAT_FIELDS
};

struct stat_line {
    char comm[COMM_SIZE], state;
    uint64_t fields[STAT_FIELDS];
};

/* Reads the fields before `field_count`. */
bool proc_stat_parse(const char *text, size_t field_count, struct stat_line *line);

/* Those that are missing are 0. A base of 0 reads "12" and "0xc" alike. */
void proc_read_numbers(const char *text, int base, uint64_t *numbers, size_t count);
