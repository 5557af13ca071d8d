#include "worker/capture/modules.h"

#include <elf.h>
#include <errno.h>
#include <sys/auxv.h>

#include "base/alloc.h"
#include "base/text.h"
#include "model/command.h"
#include "sys/io.h"
#include "worker/capture/files.h"
#include "worker/capture/patience.h"

#define MAX_ARGUMENTS_SIZE 4096

int modules_add(struct snapshot *snapshot, const char *path, const struct file_key *file,
                bool is_deleted)
{
    for (size_t i = snapshot->modules.count; i-- > 0;) {
        const struct module *module = &snapshot->modules.items[i];
        if (module->file.inode == file->inode && string_equals(module->path, path))
            return (int)i;
    }
    VEC_PUSH(&snapshot->modules,
             (struct module){
                 .path = string_copy(path), .fd = -1, .file = *file, .is_deleted = is_deleted});
    return (int)snapshot->modules.count - 1;
}

/* Every 64-bit process has the same one as we do. Its section headers come last. */
static int copy_own_vdso(void)
{
    const Elf64_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return -ENOENT;
    return io_memory_file(header, header->e_shoff + (size_t)header->e_shnum * header->e_shentsize);
}

/* A read of a page that is not cached would wait with the job's mmap lock held. */
static void give_up_on(struct snapshot *snapshot, struct module *module)
{
    module->problem = FILE_IS_SILENT;
    VEC_FOREACH(mapping, &snapshot->mappings)
        mapping->is_silent |= string_equals(mapping->path, module->path);
}

/* Said once, and also if no stack leads there: it is likely to be why the job is in trouble. */
static void remark_on_silence(struct snapshot *snapshot)
{
    VEC_FOREACH(module, &snapshot->modules) {
        if (string_equals(module->problem, FILE_IS_SILENT)) {
            string_list_add(&snapshot->remarks, string_format("%s " FILE_IS_SILENT, module->path));
            return;
        }
    }
}

void modules_open_handles(struct snapshot *snapshot, int own_fds)
{
    VEC_FOREACH(module, &snapshot->modules) {
        AUTO_CLOSE int handle = take_fd(&module->fd);
        int result = -ENOENT;
        if (string_equals(module->path, VDSO_PATH))
            result = copy_own_vdso();
        else if (handle >= 0)
            result = file_open_patiently(own_fds, handle, module->file.device);

        if (result >= 0)
            module->fd = result;
        else if (result == -ETIME)
            give_up_on(snapshot, module);
        else if (result == -EACCES)
            module->problem = "is not readable by the job's user";
        else if (!module->problem)
            module->problem = "could not be opened";
    }
    remark_on_silence(snapshot);
}

void snapshot_name_program(struct snapshot *snapshot)
{
    const struct process_detail *process = &snapshot->process;
    const struct mapping *code = snapshot_find_mapping(snapshot, process->code_start);
    snapshot->exe = code ? string_copy(code->path) : NULL;

    char arguments[MAX_ARGUMENTS_SIZE];
    const size_t size = MIN(process->arguments_end - process->arguments_start, sizeof(arguments));
    if (memory_read(&snapshot->memory, process->arguments_start, arguments, size))
        snapshot->command = command_from_arguments(arguments, size);
}
