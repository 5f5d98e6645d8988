#include "profile/capture/labels.h"

#include "profile/capture/stacks.h"

#include <string.h>

static bool continues_character(char byte)
{
    return (byte & 0xC0) == 0x80;
}

/* Cuts between characters of UTF-8. Returns the place after the terminator. */
static char *put_text(char *to, const char *text, bool keeps_end)
{
    text = text ? text : "";
    size_t length = strlen(text);
    if (length > MEMSYS_MAX_GUEST_NAME && keeps_end) {
        for (text += length - MEMSYS_MAX_GUEST_NAME; continues_character(*text); text++)
            continue;
        length = strlen(text);
    } else if (length > MEMSYS_MAX_GUEST_NAME) {
        for (length = MEMSYS_MAX_GUEST_NAME; length && continues_character(text[length]); length--)
            continue;
    }
    to = mempcpy(to, text, length);
    *to = '\0';
    return to + 1;
}

memsys_store_ref memsys_labels_intern(memsys_store *store, const char *name, const char *file,
                                      uint32_t line)
{
    union {
        memsys_label label;
        uint64_t words[sizeof(memsys_label) / sizeof(uint64_t)];
    } key;
    key.label.line = line;
    char *end = put_text(put_text(key.label.texts, name, false), file, true);
    size_t size = (size_t)(end - (char *)&key);
    size_t padding = -size % sizeof *key.words;
    memset(end, 0, padding);
    return memsys_words_intern(store, store->labels, key.words,
                               (size + padding) / sizeof *key.words);
}
