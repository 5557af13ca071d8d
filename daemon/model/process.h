/* What was found out about one process: a worker's result, and part of an incident. */
#pragma once

#include "model/stack.h"
#include "task_records.h"

enum wait_kind {
    WAIT_NONE,
    WAIT_SYSCALL, /* any not listed below */
    WAIT_FUTEX,   /* a condition, a semaphore, or a lock with no known owner */
    WAIT_MUTEX,
    WAIT_JOIN,
    WAIT_PAGE_FAULT,
    WAIT_GIL,
};

struct wait {
    enum wait_kind kind;
    char *syscall;
    uint64_t address; /* of the futex */
    char *name;       /* of the thing waited for: a lock's symbol */
    bool timed;
    uint32_t holder_pid, holder_tid; /* who must act for the wait to end */
};

/* What a thread has been doing, judged over several scans. */
enum motion {
    MOTION_UNKNOWN,
    MOTION_WORKING,
    MOTION_BLOCKED,   /* in one wait */
    MOTION_REPEATING, /* wakes only to enter the same wait again */
    MOTION_SPINNING,  /* on a CPU without ever waiting */
};

struct signal_report {
    char *name; /* "SIGSEGV" */
    uint32_t number;
    char *code;          /* "SEGV_MAPERR" */
    bool is_fault;       /* raised by an instruction, not sent */
    uint64_t address;    /* of a fault */
    bool is_below_stack; /* the address is in the guard under the thread's stack */
    char *mapping;       /* the file mapped at the address, or "anonymous memory" */
    uint32_t tid;
    uint32_t sender_pid, sender_uid;
    char *sender_comm;
    char *fatal_name; /* the signal that ended the process, if a handler took this one first */
};

struct thread {
    uint32_t tid;
    char *name, *python_name;
    bool holds_gil;
    enum thread_state state;
    enum motion motion;
    uint64_t motion_ms; /* how long it has been in that motion */
    struct wait wait;
    char *loading;  /* the library of the innermost dlopen that it is in */
    uint32_t stack; /* an index into the process's stacks */
};

struct failed_load {
    char *library;
    char *reason; /* as dlerror() words it */
    uint32_t count;
    uint64_t age_ms; /* of the latest */
};

struct process {
    uint32_t pid, parent_pid, uid;
    char *comm, *exe, *command;
    char *python_version;
    struct signal_report signal; /* if one killed it */
    VEC(struct thread) threads;
    VEC(struct stack) stacks; /* all different */
    VEC(struct failed_load) failed_loads;
    string_list remarks; /* what is missing from this report, and why */
};

extern const struct schema process_schema;
extern const char *const thread_state_names[], *const motion_names[], *const wait_kind_names[];

void process_clear(struct process *process);

/* Sets the fields that only the kernel may vouch for. */
void process_identify(struct process *process, const struct process_sample *sample);

/* NULL if there is none. */
struct thread *process_find_thread(const struct process *process, uint32_t tid);

/* Never NULL: an unknown thread or a bad index gives an empty stack. */
const struct stack *process_stack_of(const struct process *process, const struct thread *thread);

/* Moves `stack` into the process, unless it has an equal one, and returns its index. */
uint32_t process_add_stack(struct process *process, struct stack *stack);
