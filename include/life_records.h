/* The few moments in a process's life that a periodic scan would miss. */
#pragma once

#include "task_records.h"

/* How much the daemon wants to hear of a process at once. */
enum following {
    FOLLOW_EXIT = 1,
    FOLLOW_PROBED, /* also a fork, an exec and a debugger; a forked child inherits this */
};

#define ALWAYS_ANNOUNCED UINT64_MAX

/* Sent for a child of a probed parent, and of a threaded one: that lacks the threads that its locks
 * may name. */
struct fork_record {
    struct process_sample child;
    uint32_t parent_thread_count;
    uint32_t is_parent_probed;
};

/* Sent for a probed process, for a program that has been a job, and for one that is new in its
 * root. */
struct exec_record {
    struct process_sample process;
    uint32_t was_job; /* the program */
    uint32_t padding;
};

/* RECORD_TRACED is the process_sample of a probed process that a debugger is attaching to. */

/* A request to end: SIGHUP, SIGINT, SIGQUIT, SIGKILL or SIGTERM. */
struct sent_signal {
    uint64_t time_ns;
    uint32_t number;
    uint32_t sender_pid, sender_uid;
    uint32_t is_from_parent;
    char sender_comm[COMM_SIZE]; /* empty for the kernel */
};

struct exit_record {
    struct record_header header;
    uint64_t start_ns;
    int32_t status; /* as from wait() */
    /* The parent, if the process ran the same program and failed, and not at that one's wish. */
    uint32_t bereaved_pid;
    struct sent_signal latest_signal;
};

/* The latest thread to end while its process went on. */
struct ended_thread {
    uint64_t time_ns;
    uint32_t tid;
    uint32_t padding;
};
