#include "program/analysis/stack_changes.h"

#include "base/intern_table.h"
#include "profile/analyse/names.h"

#include <math.h>
#include <stdlib.h>

enum { BEFORE, AFTER, SIDES };

/* A stack with its lines, or with offsets where it has none. */
typedef struct place {
    size_t route;
    double count[SIDES], bytes[SIDES];
    bool is_in[SIDES], is_counted[SIDES];
    bool is_novel;
} place;

typedef struct route {
    bool has_unnamed;
    bool has_own[SIDES]; /* a place that the other side lacks */
    double count[SIDES], bytes[SIDES];
} route;

typedef struct member {
    const report_group *group;
    int side;
    size_t place;
} member;

typedef struct matcher {
    intern_table names, route_keys, place_keys;
    route *routes;
    place *places;
    member *members; /* BASE's first */
    size_t member_count;
    key work;
} matcher;

/* Without what the optimiser adds, as in parse.constprop.0. A program may be renamed, and a library
 * get another version. */
static const char *name_of(const memsys_frame *frame)
{
    static const char *const suffixes[] = {".constprop", ".isra",     ".part",
                                           ".cold",      ".lto_priv", ".llvm."};
    if (!*frame->function) {
        const char *file = basename(frame->module), *end = strstr(file, ".so");
        return arena_format("? %.*s", end ? (int)(end - file) : 0, file);
    }
    char room[MEMSYS_SHORT_NAME_SIZE];
    memsys_short_name(frame->function, room);
    for (size_t i = 0; i < LENGTH(suffixes); i++) {
        char *suffix = strstr(room, suffixes[i]);
        if (suffix)
            *suffix = '\0';
    }
    return arena_copy(room, strlen(room));
}

/* These are the same on both sides. */
typedef struct frame_numbers {
    size_t name, place;
    bool is_plumbing; /* by its name, which is all that the files of earlier releases can tell */
} frame_numbers;

static const frame_numbers *number_frames(matcher *state, const memsys_profile *all)
{
    frame_numbers *numbers = arena_alloc(all->frames.count, sizeof *numbers);
    for (size_t i = 0; i < all->frames.count; i++) {
        const memsys_frame *frame = &all->frames.items[i].shown;
        numbers[i].is_plumbing = memsys_frame_is_plumbing(frame);
        numbers[i].name = intern_add_text(&state->names, name_of(frame));
        const uint64_t where[] = {numbers[i].name, frame->line, frame->line ? 0 : frame->offset};
        numbers[i].place = intern_add(&state->names, where, sizeof where);
    }
    return numbers;
}

/* Into `work`, up to main. Returns whether a frame has no name. */
static bool spell_stack(key *work, const memsys_profile *all, const frame_numbers *numbers,
                        const memsys_stack *stack, bool by_place)
{
    bool has_unnamed = false;
    work->length = 0;
    key_add_number(work, 0);
    for (size_t depth = 0; depth < stack->frame_count; depth++) {
        const memsys_resolved_frame *frame = memsys_stack_frame(all, stack, depth);
        const frame_numbers *own = &numbers[frame - all->frames.items];
        if (own->is_plumbing)
            continue;
        key_add_number(work, (int64_t)(by_place ? own->place : own->name));
        has_unnamed |= !*frame->shown.function;
        if (text_equal(frame->shown.function, "main"))
            break;
    }
    return has_unnamed;
}

static void add_side(matcher *state, routed_groups from, int side)
{
    if (!from.groups.count)
        return;
    const memsys_profile *all = from.groups.items->frames;
    const frame_numbers *numbers = number_frames(state, all);
    key *work = &state->work;
    for (size_t i = 0; i < from.groups.count; i++) {
        const report_group *group = &from.groups.items[i];
        if (from.counts && !from.counts(group))
            continue;
        bool has_unnamed = spell_stack(work, all, numbers, &group->stack, false);
        size_t way = intern_add(&state->route_keys, work->bytes, work->length);
        state->routes[way].has_unnamed = has_unnamed;
        state->routes[way].count[side] += group->count;
        state->routes[way].bytes[side] += group->bytes;
        spell_stack(work, all, numbers, &group->stack, true);
        size_t where = intern_add(&state->place_keys, work->bytes, work->length);
        state->places[where].route = way;
        state->places[where].is_in[side] = true;
        state->places[where].count[side] += group->count;
        state->places[where].bytes[side] += group->bytes;
        state->members[state->member_count++] = (member){group, side, where};
    }
}

/* An edit can move one call to the line that another had, so equal lines prove nothing once a place
 * of BASE is gone. Offsets do not meet by chance. More places with no more blocks are the same
 * calls, written otherwise. */
static bool stands_alone(const route *way, const place *where)
{
    if (way->has_unnamed && where->is_in[BEFORE] && where->is_in[AFTER])
        return true;
    if (way->has_own[BEFORE])
        return way->count[AFTER] == 0 || (way->has_unnamed && !way->has_own[AFTER]);
    return !way->has_own[AFTER] || way->count[AFTER] > way->count[BEFORE];
}

/* What one side has at a place whose line tells nothing. */
typedef struct shape {
    place *where;
    double size, count; /* the mean size of its blocks, and their number */
} shape;

static int by_route_and_amount(const void *one, const void *other)
{
    const shape *a = one, *b = other;
    double more = a->where->route != b->where->route
                      ? (double)a->where->route - (double)b->where->route
                  : a->size != b->size ? a->size - b->size
                                       : a->count - b->count;
    return ORDER(more, 0);
}

static size_t list_shapes(const matcher *state, int side, shape **shapes)
{
    size_t count = 0;
    *shapes = arena_alloc(state->place_keys.count, sizeof **shapes);
    for (place *each = state->places; each < state->places + state->place_keys.count; each++)
        if (each->is_in[side] && !stands_alone(&state->routes[each->route], each))
            (*shapes)[count++] =
                (shape){each, each->bytes[side] / fmax(each->count[side], 1), each->count[side]};
    qsort(*shapes, count, sizeof **shapes, by_route_and_amount);
    return count;
}

/* A mean that is no whole number is of blocks of many sizes, and may move as their number does. */
static bool are_alike(const shape *then, const shape *now, double tolerance)
{
    bool is_mixed = then->size != floor(then->size) && now->size != floor(now->size);
    return then->where->route == now->where->route &&
           fabs(now->count - then->count) <= tolerance * then->count &&
           fabs(now->size - then->size) <= (is_mixed ? tolerance * then->size : 0);
}

/* Where lines have moved, only its blocks can show that a stack of NEW is one of BASE, each of
 * which accounts for at most one. */
static void find_novel_places(const matcher *state, double threshold)
{
    shape *then, *now;
    size_t then_count = list_shapes(state, BEFORE, &then),
           now_count = list_shapes(state, AFTER, &now);
    for (size_t i = 0, next = 0; i < now_count; i++) {
        const route *way = &state->routes[now[i].where->route];
        double tolerance = way->has_unnamed ? 0 : threshold;
        while (next < then_count && !are_alike(&then[next], &now[i], tolerance) &&
               by_route_and_amount(&then[next], &now[i]) < 0)
            next++;
        bool is_known = next < then_count && are_alike(&then[next], &now[i], tolerance);
        bool is_rewritten = !way->has_unnamed && way->count[BEFORE] == way->count[AFTER] &&
                            way->bytes[BEFORE] == way->bytes[AFTER];
        now[i].where->is_novel = !is_known && !is_rewritten;
        next += is_known;
    }
}

route_changes stack_changes(routed_groups before, routed_groups after, double threshold)
{
    size_t most = before.groups.count + after.groups.count;
    matcher state = {.routes = arena_alloc(most, sizeof(route)),
                     .places = arena_alloc(most, sizeof(place)),
                     .members = arena_alloc(most, sizeof(member))};
    add_side(&state, before, BEFORE);
    add_side(&state, after, AFTER);
    for (const place *each = state.places; each < state.places + state.place_keys.count; each++)
        if (each->is_in[BEFORE] != each->is_in[AFTER])
            state.routes[each->route].has_own[each->is_in[AFTER]] = true;
    find_novel_places(&state, threshold);

    route_change *changes = arena_alloc(most, sizeof *changes);
    intern_table found = {0};
    for (const member *each = state.members; each < state.members + state.member_count; each++) {
        place *where = &state.places[each->place];
        const route *way = &state.routes[where->route];
        bool is_alone = stands_alone(way, where);
        const size_t name[] = {is_alone, is_alone ? each->place : where->route};
        size_t number = intern_add(&found, name, sizeof name);
        route_change *change = &changes[number];
        route_side *sum = each->side == AFTER ? &change->after : &change->before;
        bool is_first = sum->stacks == 0;
        sum->count += each->group->count;
        sum->bytes += each->group->bytes;
        sum->has_unknown |= before.counts && each->group->leak.kind == MEMSYS_KIND_UNKNOWN;
        sum->stacks += !where->is_counted[each->side];
        where->is_counted[each->side] = true;
        change->is_guessed = way->has_unnamed && !is_alone;
        bool is_news = each->side == AFTER && where->is_novel && !change->is_novel;
        change->is_novel |= is_news;
        if (is_first || is_news)
            change->example = each->group;
    }
    return (route_changes){changes, found.count};
}
