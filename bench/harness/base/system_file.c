#include "base/system_file.h"

#include "base/text.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

const char *system_file_find(const char *path, const char *key, char *buffer, size_t size)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return NULL;
    ssize_t length = read(file, buffer, size - 1);
    close(file);
    buffer[length < 0 ? 0 : length] = '\0';
    for (const char *line = buffer; *line; line += *line == '\n') {
        if (text_after(line, key))
            return line + strlen(key);
        line = strchrnul(line, '\n');
    }
    return NULL;
}

int64_t system_file_number(const char *path, const char *key)
{
    char buffer[4096];
    const char *text = system_file_find(path, key, buffer, sizeof buffer);
    char *end = NULL;
    int64_t number = text ? strtoll(text, &end, 10) : -1;
    return end == text ? -1 : number;
}
