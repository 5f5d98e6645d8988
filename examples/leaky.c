/* A program for docs/leaks.md. It keeps one block until it exits, and loses four. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char *title;

static void parse(const char *line)
{
    char *copy = strdup(line);
    if (!copy || copy[0] == '#')
        return; /* This path forgets the copy. */
    puts(copy);
    free(copy);
}

int main(void)
{
    title = strdup("settings");
    for (int i = 0; i < 4; i++)
        parse("# comment");
    return 0;
}
