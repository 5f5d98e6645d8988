#include "base/mappings.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

long memsys_open_bare(const char *path)
{
    return syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
}

const char *memsys_read_stat(const char *path, char *text, size_t size)
{
    long file = memsys_open_bare(path);
    if (file < 0)
        return NULL;
    long length = syscall(SYS_read, file, text, size - 1);
    syscall(SYS_close, file);
    text[length > 0 ? length : 0] = '\0';
    const char *name_end = strrchr(text, ')');
    if (!name_end)
        errno = ESRCH;
    return name_end ? name_end + 1 : NULL;
}

/* Not strtoul, which needs a locale that an exiting process may have freed. */
static uint64_t read_hexadecimal(const char *text)
{
    uint64_t value = 0;
    for (; *text >= '0'; text++)
        value = value << 4 | (unsigned)(*text > '9' ? *text - 'a' + 10 : *text - '0');
    return value;
}

static const char *next_field(const char *text)
{
    text += strcspn(text, " ");
    return text + strspn(text, " ");
}

/* START-END PERMISSIONS OFFSET DEVICE INODE NAME */
static memsys_mapping parse(const char *line)
{
    const char *permissions = next_field(line);
    const char *inode = next_field(next_field(next_field(permissions)));
    return (memsys_mapping){
        .range = {read_hexadecimal(line), read_hexadecimal(strchrnul(line, '-') + 1)},
        .is_readable = permissions[0] == 'r',
        .is_writable = permissions[1] == 'w',
        .is_shared = permissions[3] == 's',
        .has_file = inode[0] != '0',
        .name = next_field(inode)};
}

bool memsys_mappings_each(const char *path, memsys_mapping_visitor *visit, void *context)
{
    long descriptor = memsys_open_bare(path);
    if (descriptor < 0)
        return false;
    char text[1024], line[160] = "";
    size_t length = 0;
    bool has_any = false;
    long size;
    while ((size = syscall(SYS_read, descriptor, text, sizeof text)) > 0) {
        for (long i = 0; i < size; i++) {
            if (text[i] == '\n') {
                line[length] = '\0';
                memsys_mapping mapping = parse(line);
                visit(&mapping, context);
                has_any = true;
                length = 0;
            } else if (length + 2 < sizeof line) {
                line[length++] = text[i];
            }
        }
    }
    syscall(SYS_close, descriptor);
    return size == 0 && has_any;
}
