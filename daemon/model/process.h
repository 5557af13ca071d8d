/* What was found out about one process: a worker's result, and part of an incident. */
#pragma once

#include "model/evidence.h"
#include "model/identity.h"
#include "model/rank_group.h"
#include "model/stack.h"
#include "task_records.h"

#define LOADER_LOCK_NAME "the dynamic loader's lock"

enum wait_kind {
    WAIT_NONE,
    WAIT_SYSCALL, /* any not listed below */
    WAIT_FUTEX,   /* a condition, a semaphore, or a lock with no known owner */
    WAIT_MUTEX,
    WAIT_JOIN,
    WAIT_PAGE_FAULT,
    WAIT_GIL,
    WAIT_RWLOCK,
    WAIT_CHILD,
    WAIT_PIPE_READ,
    WAIT_PIPE_WRITE,
    WAIT_SOCKET,
    WAIT_FILE_LOCK,
    WAIT_FILE, /* in a file system */
};

struct wait {
    enum wait_kind kind;
    char *syscall;
    uint64_t address; /* of the futex */
    char *name;       /* a lock's symbol, a file, a pipe, or a socket's peer */
    char *file_system;
    bool timed;
    uint64_t sleep_ms;               /* what a sleep or a futex wait asked for, or has left */
    bool shared;                     /* other processes can reach the futex */
    bool is_server;                  /* the socket was accepted here */
    uint32_t holder_pid, holder_tid; /* who must act for the wait to end */
    /* A lock's owner or a child that the worker could not find, as the job's namespace numbers it.
     */
    uint32_t holder_own_id;
    bool holder_is_gone;
};

/* What a thread has been doing, judged over several scans. */
enum motion {
    MOTION_UNKNOWN,
    MOTION_WORKING,
    MOTION_BLOCKED,   /* in one wait */
    MOTION_REPEATING, /* wakes only to enter the same wait again */
    MOTION_SPINNING,  /* on a CPU without ever waiting */
};

/* Why the file behind a mapping could not supply a page. */
enum backing {
    BACKING_UNKNOWN,
    BACKING_TOO_SHORT,
    BACKING_FULL, /* a tmpfs */
    BACKING_HUGE_PAGES,
};

struct signal_report {
    char *name; /* "SIGSEGV" */
    uint32_t number;
    char *code;             /* "SEGV_MAPERR" */
    bool is_fault;          /* raised by an instruction, not sent */
    uint64_t address;       /* of a fault */
    bool is_below_stack;    /* the address is in the guard under the thread's stack */
    char *mapping;          /* the file mapped at the address, or "anonymous memory" */
    bool is_read_only;      /* that mapping can be read, and not written */
    bool is_among_mappings; /* nothing is mapped there, but mmap hands out such addresses */
    char *generator;        /* of the code that faulted, if that is in no file: "Numba" */
    uint32_t tid;
    uint32_t sender_pid, sender_uid;
    char *sender_comm;
    char *fatal_name;     /* the signal that ended the process, if a handler took this one first */
    uint64_t stack_bytes; /* in use at an overflow */
    char *instruction;    /* of a SIGILL: "0f 0b 90", which may run on into the next */
    enum backing backing; /* of a SIGBUS */
    uint64_t backing_bytes; /* the size of the file that is too short, or of the full tmpfs */
    uint64_t file_offset;   /* of the address */
};

struct oom_report {
    bool is_victim;
    char *cgroup; /* the one at its limit; NULL if the node ran out */
    uint64_t limit_bytes;
    uint64_t anonymous_bytes, file_bytes, shared_bytes; /* resident */
};

struct duplicate_runtime {
    char *name; /* "OpenMP" */
    string_list paths;
};

struct thread {
    uint32_t tid;
    uint32_t own_tid; /* in its own PID namespace, if that differs */
    char *name, *python_name;
    bool holds_gil;
    enum thread_state state;
    enum motion motion;
    uint64_t motion_ms; /* how long it has been in that motion */
    struct wait wait;
    char *loading;       /* the library of the innermost dlopen that it is in */
    char *caught_signal; /* the latest fault that its handlers took, unless it takes many */
    uint64_t caught_age_ms;
    bool is_in_handler; /* of that fault */
    uint32_t stack;     /* an index into the process's stacks */
    struct evidence evidence;
};

#define MAX_TASK_GROUPS 256

/* asyncio's tasks that are at one place. Whom they wait for is said of the first. */
struct task_group {
    uint32_t count;
    string_list names; /* of the first few */
    char *lock_holder, *awaited_task;
    bool is_deadlocked;      /* those lead back to it, and nobody on the way has a timeout */
    char *exception;         /* the type of the one that they have ended with */
    struct stack coroutines; /* or that exception's traceback */
    struct task_evidence evidence;
};

struct failed_load {
    char *library;
    char *reason;         /* as dlerror() words it */
    string_list searched; /* the folders, if a file was missing */
    uint32_t count;
    uint64_t age_ms; /* of the latest */
};

/* A child that a signal killed, and not at its parent's wish. */
struct lost_child {
    uint32_t pid;
    char *signal;
    uint64_t age_ms;
};

struct load {
    char *library;
    uint64_t age_ms;
};

struct python_exception {
    char *type, *message; /* its one line, or the one that says most */
    string_list lines;    /* all, if there are several */
    bool is_cause; /* of the one before, by `raise from`; else that came while handling this */
    bool is_inner; /* the one before only passes this on, from another process or from a group */
    struct stack traceback;
};

typedef VEC(struct python_exception) exception_list;

/* An exception that a live process has printed. */
struct thread_exception {
    uint32_t tid;
    char *type;
    uint64_t age_ms;
    struct stack traceback;
};

struct exit_report {
    uint32_t status;
    uint32_t tid; /* that called exit; 0 where a traceback stands for its stack */
    char *reason; /* the line of stderr that says most */
};

struct process {
    uint32_t pid, parent_pid, uid;
    char *comm, *exe, *command;
    bool is_privileged; /* setuid, setgid or not dumpable */
    struct identity identity;
    char *python_version;
    char *uncaught_exception; /* its type, if the script ended with one */
    rank_group_list groups;
    struct rank_place place;     /* of a rank that was compared with others */
    struct signal_report signal; /* if one killed it */
    VEC(struct thread) threads;
    VEC(struct stack) stacks;     /* all different */
    VEC(struct task_group) tasks; /* the most telling first */
    VEC(struct failed_load) failed_loads;
    char *unseen_loads;     /* which calls of dlopen could not have been seen */
    VEC(struct load) loads; /* recent ones, latest first; only in a dump by the service */
    string_list reads_pipes, writes_pipes;    /* the ends that it has open */
    uint32_t threads_left_behind;             /* by the fork that made it */
    struct lost_child lost_child;             /* the latest */
    struct thread_exception thread_exception; /* the latest to end a thread */
    struct thread_exception logged_exception; /* the latest of any other */
    string_list stderr_tail;
    string_list remarks; /* what is missing from this report, and why */

    /* Only of a dead process. */
    exception_list exceptions; /* the one that ended it, and then its causes */
    struct exit_report exit;
    struct oom_report oom;
    char *abort_message; /* glibc's */
    char *exception_type, *exception_text;
    char *stderr_path;
    string_list rewritten_libraries, deleted_libraries; /* since they were loaded */
    VEC(struct duplicate_runtime) duplicate_runtimes;
};

typedef VEC(struct process) process_reports;

extern const struct schema process_schema, signal_report_schema, python_exception_schema,
    failed_load_schema;
extern const char *const thread_state_names[], *const motion_names[], *const wait_kind_names[];

void process_clear(struct process *process);

void exception_list_clear(exception_list *exceptions);

/* The error that the others only pass on. NULL if the process has none. */
const struct python_exception *process_leading_exception(const struct process *process);

void process_drop_evidence(struct process *process);

/* Sets the fields that only the kernel may vouch for. */
void process_identify(struct process *process, const struct process_sample *sample);

/* NULL if there is none. */
struct thread *process_find_thread(const struct process *process, uint32_t tid);

/* Never NULL: an unknown thread or a bad index gives an empty stack. */
const struct stack *process_stack_of(const struct process *process, const struct thread *thread);
const struct stack *process_main_stack(const struct process *process);

/* Moves `stack` into the process, unless it has an equal one, and returns its index. */
uint32_t process_add_stack(struct process *process, struct stack *stack);
