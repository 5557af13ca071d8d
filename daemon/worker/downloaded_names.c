#include "worker/downloaded_names.h"

#include <errno.h>
#include <sys/prctl.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "sys/forked.h"
#include "sys/io.h"
#include "worker/confine.h"
#include "worker/stack/demangle.h"
#include "worker/stack/source.h"

#define PATIENCE (30 * SECOND)
#define MAX_OUTPUT (32 * MIB)

static const struct field naming_fields[] = {
    FIELD(naming, places, LIST, .schema = &stack_schema),
    FIELD(naming, shared_build_id, STRING),
    FIELD(naming, problem, STRING),
};
static DEFINE_SCHEMA(naming);

void naming_clear(struct naming *naming)
{
    schema_clear(&naming_schema, naming);
}

/* The journal's files and the connections to servers are among them. */
static void close_other_fds(const struct naming_request *request)
{
    const int highest = MAX(request->fd, request->shared_fd);
    for (int fd = STDERR_FILENO + 1; fd < highest; fd++)
        if (fd != request->fd && fd != request->shared_fd)
            close(fd);
    io_close_range(highest + 1, -1);
}

static int confine(const struct naming_request *request)
{
    close_other_fds(request);
    confine_resources();
    /* Root in a container may have no other user to become, and still has the filter. */
    if (geteuid() == 0)
        confine_to_user(&(struct credentials){.uid = NOBODY, .gid = NOBODY}, OWN_PLACE);
    prctl(PR_SET_DUMPABLE, 0);
    return confine_to_open_files();
}

static char *shared_build_id_of(Elf *elf)
{
    struct cursor link = elf_file_section_bytes(elf_file_section(elf, ".gnu_debugaltlink"));
    const bool has_name =
        link.at && cursor_take(&link, strnlen((const char *)link.at, link.left) + 1);
    return has_name ? build_id_format(link.at, link.left) : NULL;
}

static struct debug_file *open_shared_file(const struct naming_request *request)
{
    AUTO(debug_file_freep) struct debug_file *file = NEW(struct debug_file);
    file->fd = request->shared_fd;
    file->elf = file->fd >= 0 ? elf_begin(file->fd, ELF_C_READ_MMAP, NULL) : NULL;
    AUTO_FREE char *build_id =
        file->elf && elf64_getehdr(file->elf) ? elf_file_build_id(file->elf) : NULL;
    return string_equals(build_id, request->shared_build_id) ? TAKE(file) : NULL;
}

static void name_places(const struct naming_request *request, Elf *elf, struct naming *naming)
{
    AUTO(snapshot_clear) struct snapshot for_remarks = {0};
    AUTO_FREE char *path = string_copy(request->build_id);
    struct image image = {
        .module = &(struct module){.path = path, .fd = request->fd},
        .elf = elf,
        .shared_file = request->shared_build_id ? open_shared_file(request) : NULL,
        .sought_debug_file = true,
    };
    for (size_t i = 0; i < request->count; i++)
        VEC_PUSH(&naming->places, (struct stack){0});
    source_describe(&(struct images){.snapshot = &for_remarks}, &image, request->addresses,
                    naming->places.items, request->count);

    AUTO_FREE struct symbol_match *matches = alloc_zeroed(request->count, sizeof(*matches));
    symbol_table_match(elf, SYMBOL_FUNCTION, request->addresses, matches, request->count);
    for (size_t i = 0; i < request->count; i++) {
        struct stack *place = &naming->places.items[i];
        if (!matches[i].name)
            continue;
        if (!place->frames.count)
            VEC_PUSH(&place->frames, (struct frame){0});
        string_replace(&VEC_END(&place->frames)[-1].function,
                       demangle_symbol(matches[i].name, matches[i].name_length));
    }
}

static void read_file(const struct naming_request *request, struct naming *naming)
{
    AUTO(elf_endp) Elf *elf = elf_file_open(request->fd);
    AUTO_FREE char *build_id = elf ? elf_file_build_id(elf) : NULL;
    if (!string_equals(build_id, request->build_id)) {
        naming->problem = string_copy("the server's file is damaged, or is of another build");
        return;
    }
    if (!request->shared_build_id)
        naming->shared_build_id = shared_build_id_of(elf);
    if (!naming->shared_build_id)
        name_places(request, elf, naming);
}

static void serve(const void *request)
{
    AUTO(naming_clear) struct naming naming = {0};
    const int result = confine(request);
    if (result < 0)
        naming.problem = string_format("cannot confine its reader: %s", strerror(-result));
    else
        read_file(request, &naming);
    AUTO_FREE char *json = schema_to_text(&naming_schema, &naming);
    io_write_all(STDOUT_FILENO, json, strlen(json));
}

static bool is_answer(const struct naming_request *request, const struct naming *naming)
{
    return naming->problem || (naming->shared_build_id ? !request->shared_build_id
                                                       : naming->places.count == request->count);
}

void naming_run(const struct naming_request *request, struct naming *naming)
{
    struct forked reader;
    AUTO_TEXT struct text output = {0};
    const int result =
        forked_start(&reader, serve, request)
            ?: forked_finish(&reader, clock_monotonic() + PATIENCE, MAX_OUTPUT, &output);
    if (result == 0 && schema_from_text(&naming_schema, output.data, output.length, naming) == 0 &&
        is_answer(request, naming))
        return;
    naming_clear(naming);
    naming->problem =
        string_format("the reader of its file failed: %s", result ? strerror(-result) : "it died");
}
