#include "base/markup.h"

#include "base/text.h"

const char *markup_text(const char *text)
{
    static const char special[] = "&<>\"'\n";
    static const char *const entities[] = {"&amp;", "&lt;", "&gt;", "&quot;", "&#39;", "&#10;"};
    const char *printable = text_printable(text); /* byte for byte as long as the text */
    if (!strpbrk(text, special))
        return printable;
    char *escaped = arena_alloc(strlen(text) + 1, sizeof "&quot;");
    char *end = escaped;
    for (size_t i = 0; text[i]; i++) {
        const char *found = strchr(special, text[i]);
        if (found)
            end = stpcpy(end, entities[found - special]);
        else
            *end++ = printable[i];
    }
    return escaped;
}
