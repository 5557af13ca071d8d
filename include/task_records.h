/* Threads and processes as the kernel sees them. Samples are cheap and taken of everything;
 * details are taken of one process. */
#pragma once

#include "record.h"
#include "registers.h"

#define COMM_SIZE 16
#define MAX_GROUPS 128
#define SYSCALL_ARGUMENTS 6
#define NO_SYSCALL (-1)

enum thread_state {
    THREAD_RUNNING,
    THREAD_SLEEPING,
    THREAD_DISK,   /* state D */
    THREAD_PAUSED, /* stopped, traced or frozen */
    THREAD_EXITING,
};

/* Tells one view of the file system from another. */
struct root_key {
    uint64_t mount, directory;
    /* After pivot_root the old mount is freed, and the next container can get its address. */
    uint64_t namespace;
};

struct program_key {
    uint64_t inode; /* its address */
    struct root_key root;
};

struct process_sample {
    struct record_header header;
    uint64_t start_ns;     /* with the pid, names a process for good */
    uint64_t exec_count;   /* changes at each exec */
    uint64_t code_pages;   /* changes when a library comes or goes */
    uint32_t parent_pid;   /* 0 if outside the namespace */
    uint32_t live_tid;     /* the main thread, or another once that has exited */
    uint32_t uid;          /* the real one; in a rootless container, that of its maker */
    uint32_t thread_count; /* with an exited main thread */
    uint8_t is_privileged; /* its user may not trace it */
    uint8_t leads_session, is_traced;
    uint8_t is_typed; /* an interactive shell has started it */
    /* Only a scan fills in these four. */
    uint8_t catches_termination; /* it has a handler for SIGTERM */
    uint8_t stop_signal;         /* the latest that stopped it */
    uint8_t padding[2];
    uint64_t printed_bytes; /* to stdout and stderr, where those are files */
    uint64_t resident_bytes;
    char comm[COMM_SIZE];
};

struct thread_sample {
    struct record_header header;
    uint32_t tid;
    int16_t syscall; /* meaningless while the thread runs, as are arguments, pc and sp */
    uint8_t state;   /* enum thread_state */
    uint8_t on_cpu;  /* only in a detail */
    uint64_t arguments[SYSCALL_ARGUMENTS];
    uint64_t pc, sp;
    uint32_t switches; /* how often it has left a CPU */
    uint32_t sleeps;   /* how often of its own accord */
    uint64_t cpu_ns;
    uint64_t off_cpu_ns;                /* since it last ran; 0 if the kernel does not keep that */
    uint32_t read_bytes, written_bytes; /* these wrap, and leave out send() and recv() */
    uint32_t major_faults;
    uint32_t padding;
};

struct credentials {
    uint32_t uid, gid; /* the effective ones */
    uint32_t group_count;
    uint32_t groups[MAX_GROUPS];
    uint32_t padding;
};

struct process_detail {
    struct process_sample sample;
    struct credentials credentials;
    struct root_key root;
    uint64_t program_inode; /* as in program_key */
    uint64_t arguments_start, arguments_end;
    uint64_t environment_start, environment_end;
    uint64_t code_start;  /* in the main program */
    uint64_t stack_start; /* the top of the main thread's stack */
    uint64_t vdso;
};

struct thread_detail {
    struct thread_sample sample;
    struct registers registers;
    uint64_t thread_pointer; /* glibc's pthread_t */
    uint64_t exit_futex;     /* woken when the thread ends: what a join waits on */
    uint32_t own_tid;        /* as its own PID namespace numbers it */
    uint32_t padding;
    char comm[COMM_SIZE];
};

/* The ordinary user on whose behalf a worker runs. */
struct requester_record {
    struct record_header header;
    uint32_t uid, gid;
};
