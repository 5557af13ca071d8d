/* The parts of kernel structs that the programs read. libbpf finds the real offsets at load time,
 * so only names and kinds must match. A ___suffix marks another kernel's version of a struct. */
#pragma once

#include <linux/bpf.h>
#include <linux/types.h>
#include <stdbool.h>
#include <stdint.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define TASK_UNINTERRUPTIBLE 0x2
#define TASK_STOPPED_OR_TRACED 0xc
#define TASK_NOLOAD 0x400
#define TASK_FROZEN 0x8000

#define PF_EXITING 0x4
#define PF_POSTCOREDUMP 0x8
#define PF_DUMPCORE 0x200
#define PF_FROZEN 0x10000
#define PF_KTHREAD 0x200000

enum {
    SIGHUP = 1,
    SIGINT,
    SIGQUIT,
    SIGILL,
    SIGTRAP,
    SIGABRT,
    SIGBUS,
    SIGFPE,
    SIGKILL,
    SIGSEGV = 11,
    SIGPIPE = 13,
    SIGTERM = 15,
    SIGSTOP = 19,
    SIGXCPU = 24,
    SIGXFSZ,
    SIGSYS = 31
};

#define SIG_DFL 0
#define SIG_IGN 1
#define SIGTSTP 20
#define PIDTYPE_PGID 2

#define SIGNAL_GROUP_EXIT 0x4
#define SIGNAL_UNKILLABLE 0x40

#define S_IFMT 0170000
#define S_IFREG 0100000
#define S_IFIFO 0010000

#define VM_READ 0x1
#define VM_WRITE 0x2
#define VM_EXEC 0x4
#define VM_PFNMAP 0x400
#define VM_IO 0x4000
#define VM_ACCOUNT 0x100000 /* private, and writable now or earlier */

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

typedef struct {
    int counter;
} atomic_t;

typedef struct {
    long long counter;
} atomic_long_t;

typedef struct {
    unsigned int val;
} kuid_t, kgid_t;

struct ns_common {
    unsigned int inum;
};

struct pid_namespace {
    struct ns_common ns;
};

struct upid {
    int nr;
    struct pid_namespace *ns;
};

struct pid {
    unsigned int level;
    struct upid numbers[1];
};

struct group_info {
    int ngroups;
    kgid_t gid[1];
};

struct user_namespace {
    struct user_namespace *parent;
    int level;
    kuid_t owner;
};

struct cred {
    struct user_namespace *user_ns;
    kuid_t uid, euid, suid;
    kgid_t gid, egid;
    struct group_info *group_info;
};

struct super_block {
    unsigned int s_dev;
    unsigned long s_magic;
    void *s_fs_info;
};

struct percpu_counter {
    long long count;
};

struct shmem_sb_info {
    unsigned long max_blocks;
    struct percpu_counter used_blocks;
};

struct xarray {
    void *xa_head;
};

struct xa_node {
    unsigned char shift;
    void *slots[1];
};

struct address_space {
    struct xarray i_pages;
};

struct page {
    unsigned long unused;
};

struct timespec64 {
    long long tv_sec;
    long tv_nsec;
};

struct inode {
    struct super_block *i_sb;
    unsigned short i_mode;
    unsigned int i_rdev;
    unsigned long i_ino;
    unsigned int i_nlink;
    long long i_size;
    long long i_mtime_sec, i_ctime_sec;
    unsigned int i_mtime_nsec;
};

struct inode___6_7 {
    struct timespec64 __i_mtime, __i_ctime;
};

struct inode___6_1 {
    struct timespec64 i_mtime, i_ctime;
};

struct qstr {
    const unsigned char *name;
};

struct hlist_bl_node {
    struct hlist_bl_node **pprev;
};

struct dentry {
    struct hlist_bl_node d_hash;
    struct dentry *d_parent;
    struct qstr d_name;
    struct super_block *d_sb;
};

struct vfsmount {
    struct dentry *mnt_root;
    int mnt_flags;
};

struct mount {
    struct mount *mnt_parent;
    struct dentry *mnt_mountpoint;
    struct vfsmount mnt;
    struct mnt_namespace *mnt_ns;
};

struct path {
    struct vfsmount *mnt;
    struct dentry *dentry;
};

struct file {
    struct path f_path;
    struct inode *f_inode;
    struct address_space *f_mapping;
    unsigned int f_mode;
    long long f_pos;
    void *private_data;
};

struct pipe_inode_info {
    unsigned int readers;
};

struct fdtable {
    unsigned int max_fds;
    struct file **fd;
};

struct files_struct {
    struct fdtable *fdt;
};

struct backing_file {
    struct path user_path;
};

struct nsproxy {
    struct mnt_namespace *mnt_ns;
};

struct fs_struct {
    struct path root;
};

struct rb_node {
    struct rb_node *rb_right, *rb_left;
};

struct rb_root {
    struct rb_node *rb_node;
};

struct maple_tree {
    void *ma_root;
};

struct vm_area_struct {
    unsigned long vm_start, vm_end, vm_flags, vm_pgoff;
    struct mm_struct *vm_mm;
    struct file *vm_file;
    struct anon_vma *anon_vma;
};

struct vm_area_struct___5_15 {
    struct rb_node vm_rb;
};

typedef struct {
    void *vdso;
} mm_context_t;

struct mm_struct {
    struct maple_tree mm_mt;
    void *pgd;
    int map_count;
    unsigned long flags;
    unsigned long exec_vm, start_code, start_stack, arg_start, arg_end, env_start, env_end;
    unsigned long saved_auxv[2];
    struct file *exe_file;
    mm_context_t context;
    struct percpu_counter rss_stat[4];
};

struct mm_rss_stat {
    atomic_long_t count[4];
};

struct mm_struct___6_1 {
    struct mm_rss_stat rss_stat;
};

struct mm_struct___6_18 {
    struct {
        unsigned long __mm_flags[1];
    } flags;
};

enum task_dumpable {
    TASK_DUMPABLE_OWNER = 1,
};

struct task_exec_state {
    enum task_dumpable dumpable;
};

struct mm_struct___5_15 {
    struct rb_root mm_rb;
};

struct kernfs_node {
    const char *name;
};

struct cgroup_subsys_state {
    struct cgroup *cgroup;
    struct cgroup_subsys_state *parent;
};

struct cgroup {
    struct cgroup_subsys_state self;
    struct kernfs_node *kn;
};

enum cgroup_subsys_id {
    freezer_cgrp_id,
    memory_cgrp_id
};

struct css_set {
    struct cgroup *dfl_cgrp;
    struct cgroup_subsys_state *subsys[1];
};

struct page_counter {
    atomic_long_t usage;
    unsigned long max;
};

struct mem_cgroup {
    struct cgroup_subsys_state css;
    struct page_counter memory, memsw;
};

struct task_io_accounting {
    unsigned long long rchar, wchar;
};

struct signal_struct {
    atomic_t live;
    int nr_threads;
    int group_exit_code, leader;
    struct pid *pids[4];
    unsigned int flags;
};

struct sigaction {
    void *sa_handler;
};

struct k_sigaction {
    struct sigaction sa;
};

struct sighand_struct {
    struct k_sigaction action[64];
};

struct sched_entity {
    unsigned long long exec_start, sum_exec_runtime, prev_sum_exec_runtime;
};

struct sched_info {
    unsigned long long last_arrival;
};

struct restart_block {
    struct {
        unsigned int *uaddr;
    } futex;
};

struct thread_struct {
    unsigned long fsbase;
    struct {
        unsigned long tp_value;
    } uw;
};

struct pt_regs {
    unsigned long di, orig_x0;
    int syscallno;
};

struct vm_struct {
    unsigned int nr_pages;
};

enum bpf_func_id___5_15 {
    BPF_FUNC_task_pt_regs___5_15 = 175
};

typedef struct {
    unsigned long sig[1];
} sigset_t;

struct task_struct {
    unsigned int __state, flags, ptrace;
    int on_cpu, exit_state, exit_code, pid, tgid;
    unsigned int frozen : 1;
    struct sched_entity se;
    struct sched_info sched_info;
    struct mm_struct *mm;
    struct restart_block restart_block;
    struct task_struct *real_parent, *group_leader;
    struct pid *thread_pid;
    int *clear_child_tid;
    void *stack, *robust_list;
    struct vm_struct *stack_vm_area;
    unsigned long nvcsw, nivcsw, maj_flt, jobctl, sas_ss_sp, sas_ss_size;
    unsigned long long start_time, self_exec_id;
    const struct cred *real_cred;
    char comm[16];
    struct task_exec_state *exec_state;
    struct fs_struct *fs;
    struct nsproxy *nsproxy;
    struct files_struct *files;
    struct css_set *cgroups;
    struct signal_struct *signal;
    struct sighand_struct *sighand;
    sigset_t blocked;
    struct task_io_accounting ioac;
    struct thread_struct thread;
};

struct task_struct___5_10 {
    long state;
};

struct bpf_iter_meta {
    struct seq_file *seq;
};

struct bpf_iter__task {
    struct bpf_iter_meta *meta;
    struct task_struct *task;
};

struct bpf_iter__task_file {
    struct bpf_iter_meta *meta;
    struct task_struct *task;
    uint32_t fd;
    struct file *file;
};

struct net {
    struct ns_common ns;
};

typedef struct {
    struct net *net;
} possible_net_t;

struct in6_addr {
    union {
        uint32_t u6_addr32[4];
    } in6_u;
};

struct sock_common {
    uint32_t skc_daddr, skc_rcv_saddr;
    uint16_t skc_dport, skc_num, skc_family;
    volatile unsigned char skc_state;
    possible_net_t skc_net;
    struct in6_addr skc_v6_daddr, skc_v6_rcv_saddr;
};

struct sock {
    struct socket *sk_socket;
};

struct socket {
    short type;
    struct file *file;
    struct sock *sk;
};

struct unix_sock {
    struct unix_address *addr;
    struct sock *peer;
};

struct inet_connection_sock {
    struct {
        uint32_t lrcvtime;
    } icsk_ack;
};

struct tcp_sock {
    uint64_t bytes_received, bytes_acked;
    uint32_t lsndtime;
};

#pragma clang attribute pop

/* Part of the user ABI too. */
struct raw_siginfo {
    int32_t number, error, code, padding;
    union {
        uint64_t address;
        struct {
            uint32_t pid, uid;
        } sender;
    };
};
