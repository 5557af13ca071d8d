#include "config/hook_command.h"

#include <ctype.h>
#include <errno.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/text.h"

bool hook_command_split(const char *line, string_list *words)
{
    for (const char *at = line; *at;) {
        if (isspace((unsigned char)*at)) {
            at++;
            continue;
        }
        AUTO_TEXT struct text word = {0};
        for (; *at && !isspace((unsigned char)*at); at++) {
            if (*at != '\'' && *at != '"') {
                text_append(&word, at, 1);
                continue;
            }
            const char *end = strchr(at + 1, *at);
            if (!end)
                return false;
            text_append(&word, at + 1, end - at - 1);
            at = end;
        }
        VEC_PUSH(words, string_copy(string_or(word.data, "")));
    }
    return true;
}

static int check_program(const char *path)
{
    struct stat status;
    if (stat(path, &status) < 0 || access(path, X_OK) < 0)
        return -errno;
    return S_ISREG(status.st_mode) ? 0 : -EACCES;
}

int hook_command_find_program(char **name)
{
    if (strchr(*name, '/'))
        return check_program(*name);
    AUTO_FREE char *folders = string_copy(string_or(getenv("PATH"), "/usr/bin:/bin"));
    for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));) {
        AUTO_FREE char *path = string_format("%s/%s", folder, *name);
        if (*folder && check_program(path) == 0) {
            string_replace(name, TAKE(path));
            return 0;
        }
    }
    return -ENOENT;
}
