/* How the daemon and a worker talk. A worker is this program, run as "mlmon-worker TASK PID FDS".
 * It reads records from stdin and inherits FDS descriptors from FIRST_WORKER_FD on. It writes
 * reports as lines of JSON, each better than the last, and exits with 0 or an errno. */
#pragma once

#define WORKER_NAME "mlmon-worker"
#define FIRST_WORKER_FD 3
#define MAX_WORKER_FDS 100
/* A worker that was given known names returns them on the line of its report, after this. */
#define BEFORE_KNOWN_NAMES '\t'

/* A worker that left a thread on a dead file system cannot exit. It ends with this line and that
 * device's number instead, and later workers find the number in this variable. */
#define SILENT_LINE "silent "
#define SILENT_VARIABLE "MLMON_SILENT_DEVICES"

enum worker_task {
    TASK_DUMP,    /* a live process; the descriptor is the BPF program that describes threads */
    TASK_EXAMINE, /* the same, with evidence */
    TASK_GLANCE,  /* evidence, and no stacks */
    TASK_DEATH,   /* the records of a death; the descriptors are its pinned files */
    TASK_SURVEY,  /* one library, whose O_PATH descriptor is given, of the process in the input */
    TASK_JOURNAL, /* a client's request for incidents; the descriptor is its socket */
    TASK_FUTEX_PYTHON, /* where a live process has its interpreter; the descriptor as for a dump */
    TASK_FUTEX_STACKS, /* the records of a trace of its futexes; likewise */
    TASK_MATCHES,      /* a traced function's name in one file; that and the root are given */
    TASK_CLOSE_NAMES,  /* the same, for names that are close to it */
    TASK_CALLS,        /* the records of traced calls; the descriptors as for a death */
    TASK_GPUS,         /* the driver's list of GPUs; no input */
    TASK_BRIEF_DUMP,   /* a dump without the C library's source lines */
    TASK_PYTHON_DUMP,  /* of Python frames only; without a descriptor it reads procfs */
    TASK_LOCALS_DUMP,  /* the same, with variables */
    TASK_SAMPLE,       /* see diagnose/slow/sampling.h; without a descriptor it reads procfs */
};
