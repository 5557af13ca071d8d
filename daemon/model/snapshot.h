/* One process at one moment. A hang, a crash and a dump differ only in how this is filled. */
#pragma once

#include "death_records.h"
#include "model/evidence.h"
#include "model/known_names.h"
#include "model/memory.h"

#define NO_MODULE (-1)

/* A file with executable code in the process. */
struct module {
    char *path;           /* as the process sees it; "[vdso]" for the kernel's own */
    int fd;               /* readable, or -1; the snapshot owns it */
    struct file_key file; /* of a live process, only the device and the inode number */
    bool is_deleted;
    bool is_rewritten;   /* in place, since it was loaded; known only of a dead process */
    const char *problem; /* why there is no fd: "is not readable by the job's user" */
};

/* The regular file behind the mapping at a fault. */
struct backing_file {
    bool is_known, has_huge_pages;
    uint64_t size;
    uint64_t full_tmpfs_size; /* 0 unless it is on one */
};

struct mapping {
    uint64_t start, end, offset, inode;
    bool is_executable;
    bool is_read_only; /* known only of a dead process */
    bool is_device;    /* never to be read */
    bool is_silent;    /* its file system does not answer, so only resident pages are read */
    char *path;        /* NULL for anonymous memory */
    int module;        /* an index, for executable mappings of a file; else NO_MODULE */
    struct backing_file backing;
};

/* What procfs says of the file, pipe or socket that a thread's system call is about. */
struct wait_target {
    char *path;        /* or "pipe:[123]", "socket:[456]" */
    char *file_system; /* "nfs4 server:/export" */
    char *peer;        /* "10.0.0.5:443" */
    bool is_server;
    uint32_t lock_holder;
};

struct thread_snapshot {
    struct thread_detail detail;
    const char *no_registers; /* why the registers cannot be trusted, if so */
    struct caught_faults caught;
    struct wait_target target;
    struct evidence evidence; /* only its channels */
    string_list kernel_stack; /* function names, innermost first */
};

struct snapshot {
    struct process_detail process;
    char *exe, *command;
    bool is_dead;
    bool is_exit; /* it called exit; with a signal, in the handler for that */
    uint8_t exit_code;
    bool wants_evidence, wants_only_python, wants_locals;
    bool is_sampled;             /* it is read again and again, and maps more memory meanwhile */
    bool skips_c_library_source; /* unpacking its DWARF would be half of the work */
    struct signal_facts signal;  /* that killed it */
    uint32_t signal_tid;         /* or the thread that called exit */
    uint64_t signal_time_ns;
    char *stderr_path;
    VEC(struct thread_snapshot) threads;
    VEC(struct mapping) mappings; /* sorted; of a dead process, mainly the executable ones */
    VEC(struct module) modules;
    struct memory memory;
    string_list reads_pipes, writes_pipes;
    string_list remarks;
    struct known_names *known_names; /* not owned; NULL if none are kept */
};

void snapshot_clear(struct snapshot *snapshot);

/* NULL if there is none. */
const struct mapping *snapshot_find_mapping(const struct snapshot *snapshot, uint64_t address);
struct thread_snapshot *snapshot_find_thread(const struct snapshot *snapshot, uint32_t tid);
