/* Lists the libraries of the processes that the daemon asks about. Reading /proc/PID/maps would
 * wait for the process's mmap lock; this waits for nothing. */
#include "code_places.h"
#include "code_walk.h"
#include "file_reader.h"
#include "placement.h"
#include "task_reader.h"

/* The daemon adds pids, and the program removes those that it has listed. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, LISTINGS_PER_PASS);
    __type(key, uint32_t);
    __type(value, uint8_t);
} wanted SEC(".maps");

DEFINE_SCRATCH(process_detail)
DEFINE_SCRATCH(code_places)

VERIFIED_ONCE int visit_code(uint64_t vma_address)
{
    const struct vm_area_struct *vma = (const void *)vma_address;
    struct code_places *places = get_code_places();
    if (places)
        places->starts[wrap_index(places->count++, MAX_CODE_PLACES)] = BPF_CORE_READ(vma, vm_start);
    return BPF_CORE_READ(vma, vm_file) && emit_mapping(vma_address);
}

static __always_inline void list_code(const struct task_struct *task, uint64_t code_pages)
{
    struct code_places *places = get_code_places();
    if (!places)
        return;
    places->code_pages = code_pages;
    places->count = 0;
    const uint64_t key = code_places_key(task);
    if (walk_code(BPF_CORE_READ(task, mm)) && places->count <= MAX_CODE_PLACES)
        bpf_map_update_elem(&code_places, &key, places, BPF_ANY);
}

SEC("iter/task")
int list_libraries(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    if (!task || !speaks_for_process(task) || !task->mm)
        return 0;
    const uint32_t pid = watched_pid(task);
    struct process_detail *process = get_process_detail();
    /* The rest of the ring is kept for crashes. The daemon asks again for what is skipped. */
    if (!process || ring_backlog() > EVENT_RING_SIZE / 4 || bpf_map_delete_elem(&wanted, &pid) != 0)
        return 0;

    process->sample.header = header_of(RECORD_LIBRARIES_BEGIN, sizeof(*process), pid);
    read_process_detail(process, task);
    if (!emit(process, sizeof(*process), false))
        return 0;
    emit_placement(plain((uint64_t)task), pid, RECORD_LIBRARIES_PLACEMENT);
    begin_files(RECORD_LIBRARY, pid, process->root);
    list_code(task, process->sample.code_pages);
    struct record_header end = header_of(RECORD_LIBRARIES_END, sizeof(end), pid);
    emit(&end, sizeof(end), false);
    return 0;
}
