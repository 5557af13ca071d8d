#include "capture/modules.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/auxv.h>

#include "base/alloc.h"
#include "base/io.h"
#include "model/records.h"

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

int file_reopen(int own_fds, int handle)
{
    struct stat status;
    if (fstat(handle, &status) < 0)
        return -errno;
    if (!S_ISREG(status.st_mode))
        return -EINVAL;
    char name[16];
    snprintf(name, sizeof(name), "%d", handle);
    const int fd = openat(own_fds, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return fd < 0 ? -errno : fd;
}

bool file_has_key(int fd, const struct file_key *key)
{
    struct stat status;
    return fstat(fd, &status) == 0 && (uint64_t)status.st_size == key->size &&
           status.st_mtim.tv_sec * 1000000000LL + status.st_mtim.tv_nsec == key->modified_ns;
}

/* Every 64-bit process has the same one as we do. Its section headers come last. */
static int copy_own_vdso(void)
{
    const Elf64_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return -ENOENT;
    return io_memory_file(header, header->e_shoff + (size_t)header->e_shnum * header->e_shentsize);
}

void modules_open_handles(struct snapshot *snapshot, int own_fds)
{
    VEC_FOREACH(module, &snapshot->modules) {
        AUTO_CLOSE int handle = take_fd(&module->fd);
        int result = -ENOENT;
        if (string_equals(module->path, VDSO_PATH))
            result = copy_own_vdso();
        else if (handle >= 0)
            result = file_reopen(own_fds, handle);

        if (result >= 0)
            module->fd = result;
        else if (result == -EACCES)
            module->problem = "is not readable by the job's user";
        else if (!module->problem)
            module->problem = "could not be opened";
    }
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
