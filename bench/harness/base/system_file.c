#include "base/system_file.h"

#include "base/text.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

const char *system_file_read(const char *path)
{
    FILE *file = fopen(path, "re");
    char *text = NULL;
    ssize_t length = file ? getdelim(&text, &(size_t){0}, '\0', file) : 0;
    const char *whole = length > 0 ? arena_copy(text, (size_t)length) : "";
    free(text);
    if (file)
        fclose(file);
    return whole;
}

const char *system_file_find(const char *path, const char *key, char *buffer, size_t size)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return NULL;
    char chunk[4096];
    const char *wanted = key; /* the rest of the key, or NULL on a line that starts otherwise */
    size_t kept = 0;
    for (ssize_t got; kept + 1 < size && (got = read(file, chunk, sizeof chunk)) > 0;)
        for (const char *at = chunk; at < chunk + got && kept + 1 < size; at++)
            if (wanted && !*wanted)
                buffer[kept++] = *at;
            else
                wanted = *at == '\n' ? key : wanted && *wanted == *at ? wanted + 1 : NULL;
    close(file);
    buffer[kept] = '\0';
    return wanted && !*wanted ? buffer : NULL;
}

int64_t system_file_number(const char *path, const char *key)
{
    char buffer[64];
    const char *text = system_file_find(path, key, buffer, sizeof buffer);
    char *end = NULL;
    int64_t number = text ? strtoll(text, &end, 10) : -1;
    return end == text ? -1 : number;
}

static bool is_program(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

const char *system_file_find_program(const char *name)
{
    if (strchr(name, '/'))
        return is_program(name) ? name : NULL;
    const char *search = getenv("PATH");
    text_list folders = text_split(search ? search : "/bin:/usr/bin", ':');
    for (size_t i = 0; i < folders.count; i++) {
        const char *path = arena_format("%s/%s", *folders.items[i] ? folders.items[i] : ".", name);
        if (is_program(path))
            return path;
    }
    return NULL;
}
