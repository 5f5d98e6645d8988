#include "process/binding.h"

#include "base/arena.h"

#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* A program may have damaged its own tables, so no walk is without an end. */
enum { MOST_HEADERS = 64, MOST_DYNAMIC_ENTRIES = 512, MOST_STEPS = 100000 };

/* What a loaded file's dynamic section leads to. */
typedef struct object {
    int memory;
    uintptr_t bias, symbols, names, gnu_hash, plain_hash, debug;
} object;

static bool fetch(int memory, uintptr_t address, void *to, size_t size)
{
    return pread(memory, to, size, (off_t)address) == (ssize_t)size;
}

static uint32_t word_at(const object *file, uintptr_t table, size_t index)
{
    uint32_t word = 0;
    return fetch(file->memory, table + index * sizeof word, &word, sizeof word) ? word : 0;
}

static object read_object(int memory, uintptr_t bias, uintptr_t dynamic)
{
    object file = {memory, .bias = bias};
    ElfW(Dyn) entries[MOST_DYNAMIC_ENTRIES];
    ssize_t got = dynamic ? pread(memory, entries, sizeof entries, (off_t)dynamic) : 0;
    for (ssize_t i = 0; i < got / (ssize_t)sizeof *entries; i++) {
        /* The loader adds the bias to these in place, but not in every file, and not at once. */
        uintptr_t value = entries[i].d_un.d_ptr;
        uintptr_t address = value < bias ? value + bias : value;
        switch (entries[i].d_tag) {
        case DT_NULL:
            return file;
        case DT_SYMTAB:
            file.symbols = address;
            break;
        case DT_STRTAB:
            file.names = address;
            break;
        case DT_GNU_HASH:
            file.gnu_hash = address;
            break;
        case DT_HASH:
            file.plain_hash = address;
            break;
        case DT_DEBUG:
            file.debug = value;
            break;
        default:
            break;
        }
    }
    return file;
}

/* The address of that symbol, if it has the name and is defined here; otherwise 0. */
static uintptr_t definition_at(const object *file, uint32_t index, const char *name)
{
    ElfW(Sym) symbol;
    char found[16];
    size_t size = strlen(name) + 1;
    return fetch(file->memory, file->symbols + index * sizeof symbol, &symbol, sizeof symbol) &&
                   symbol.st_shndx != SHN_UNDEF &&
                   fetch(file->memory, file->names + symbol.st_name, found, size) &&
                   memcmp(found, name, size) == 0
               ? file->bias + symbol.st_value
               : 0;
}

static uintptr_t find_by_gnu_hash(const object *file, const char *name)
{
    uint32_t hash = 5381;
    for (const char *at = name; *at; at++)
        hash = hash * 33 + (unsigned char)*at;
    struct {
        uint32_t buckets, first_symbol, filter_words, filter_shift;
    } header;
    if (!fetch(file->memory, file->gnu_hash, &header, sizeof header) || !header.buckets)
        return 0;
    uintptr_t buckets = file->gnu_hash + sizeof header + header.filter_words * sizeof(ElfW(Addr));
    uint32_t index = word_at(file, buckets, hash % header.buckets);
    for (int steps = 0; index && steps < MOST_STEPS; steps++, index++) {
        /* An entry is the symbol's hash, and its lowest bit marks the end of the chain. */
        uint32_t entry = word_at(file, buckets, header.buckets + index - header.first_symbol);
        uintptr_t found = (entry | 1) == (hash | 1) ? definition_at(file, index, name) : 0;
        if (found || entry & 1)
            return found;
    }
    return 0;
}

static uintptr_t find_by_plain_hash(const object *file, const char *name)
{
    uint32_t hash = 0;
    for (const char *at = name; *at; at++) {
        hash = (hash << 4) + (unsigned char)*at;
        hash = (hash ^ ((hash >> 24) & 0xf0)) & 0x0fffffff;
    }
    size_t buckets = word_at(file, file->plain_hash, 0);
    uint32_t index = buckets ? word_at(file, file->plain_hash, 2 + hash % buckets) : 0;
    for (int steps = 0; index && steps < MOST_STEPS; steps++) {
        uintptr_t found = definition_at(file, index, name);
        if (found)
            return found;
        index = word_at(file, file->plain_hash, 2 + buckets + index);
    }
    return 0;
}

static uintptr_t find_definition(const object *file, const char *name)
{
    return file->gnu_hash     ? find_by_gnu_hash(file, name)
           : file->plain_hash ? find_by_plain_hash(file, name)
                              : 0;
}

static bool read_program(const binding_image *image, object *program)
{
    ElfW(Phdr) headers[MOST_HEADERS];
    if (!image->header_count || image->header_count > LENGTH(headers) ||
        !fetch(image->memory, image->headers, headers, image->header_count * sizeof *headers))
        return false;
    /* A file that does not say where its headers are has them straight after its first. */
    uintptr_t bias = image->headers - sizeof(ElfW(Ehdr));
    uintptr_t dynamic = 0;
    for (size_t i = 0; i < image->header_count; i++) {
        if (headers[i].p_type == PT_PHDR)
            bias = image->headers - headers[i].p_vaddr;
        if (headers[i].p_type == PT_DYNAMIC)
            dynamic = headers[i].p_vaddr;
    }
    *program = read_object(image->memory, bias, dynamic ? bias + dynamic : 0);
    return true;
}

static binding search_loaded(int memory, uintptr_t debug)
{
    struct r_debug list;
    struct link_map entry;
    uintptr_t next = debug && fetch(memory, debug, &list, sizeof list) ? (uintptr_t)list.r_map : 0;
    for (int steps = 0; next && steps < MOST_STEPS && fetch(memory, next, &entry, sizeof entry);
         steps++, next = (uintptr_t)entry.l_next) {
        object file = read_object(memory, entry.l_addr, (uintptr_t)entry.l_ld);
        if (!find_definition(&file, "malloc"))
            continue;
        binding found = {steps == 0 ? BINDING_OWN : BINDING_LIBRARY, ""};
        if (pread(memory, found.library, sizeof found.library - 1, (off_t)entry.l_name) < 0)
            found.kind = BINDING_HIDDEN;
        return found;
    }
    return (binding){BINDING_LOADING, ""};
}

binding binding_find(const binding_image *image)
{
    object program;
    if (!read_program(image, &program))
        return (binding){BINDING_HIDDEN, ""};
    if (image->loader)
        return !program.debug && find_definition(&program, "malloc")
                   ? (binding){BINDING_OWN, ""}
                   : search_loaded(image->memory, program.debug);
    /* It has no loader, unless it is the loader, as in `ld.so PROGRAM`. */
    uintptr_t debug = find_definition(&program, "_r_debug");
    return debug ? search_loaded(image->memory, debug) : (binding){BINDING_STATIC, ""};
}

static int open_of(pid_t process, const char *name)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", (int)process, name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

binding_image binding_open(pid_t process)
{
    binding_image image = {.memory = open_of(process, "mem")};
    ElfW(auxv_t) facts[64] = {0};
    int file = open_of(process, "auxv");
    if (file < 0)
        return image;
    bool is_read = read(file, facts, sizeof facts - sizeof *facts) > 0;
    close(file);
    for (const ElfW(auxv_t) *fact = facts; is_read && fact->a_type != AT_NULL; fact++) {
        if (fact->a_type == AT_PHDR)
            image.headers = fact->a_un.a_val;
        else if (fact->a_type == AT_PHNUM)
            image.header_count = fact->a_un.a_val;
        else if (fact->a_type == AT_BASE)
            image.loader = fact->a_un.a_val;
        else if (fact->a_type == AT_SECURE)
            image.is_set_uid = fact->a_un.a_val;
    }
    return image;
}

void binding_close(binding_image *image)
{
    if (image->memory >= 0)
        close(image->memory);
    image->memory = -1;
}
