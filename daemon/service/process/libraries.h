/* What a process's libraries say about it, and when to list them again. */
#pragma once

#include "service/process/table.h"

/* The files of a C library that hold dlopen and its error path. */
bool library_is_loader(const char *path);

/* A program can have CPython linked into it under any name. */
bool library_may_be_interpreter(const char *path, uint64_t size, bool is_main_program);

bool libraries_are_due(const struct watched_process *process, uint64_t now);

/* Asks for a listing by `time` at the latest. */
void libraries_expect_change(struct watched_process *process, uint64_t time);

void libraries_begin(struct watched_process *process, uint64_t now);
void libraries_add(struct watched_process *process, const char *path, bool is_main_program);
void libraries_end(struct watched_process *process);

/* It has a file that jobs have. */
void libraries_mark_job(struct watched_process *process);
