/* Lua 5.4 on memsys. Each script runs in a state with a tag of its own, and the profile at the end
 * shows Lua's functions and coroutines.
 *
 *     cc -O2 lua.c $(pkg-config --cflags --libs memsys lua5.4)
 *     ./a.out SCRIPT...
 */
#include <memsys.h>

#include <inttypes.h>
#include <lauxlib.h>
#include <lualib.h>

enum { SAMPLE_BYTES = 4096, SITES_SHOWN = 10 };

/* One thread runs all states here. With more, make these thread-local. */
static lua_State *running;
static uintptr_t resized_block;
static size_t resized_size;

static void *allocate(void *tag, void *block, size_t old_size, size_t new_size)
{
    /* Lua frees NULL too, where a realloc would allocate 0 bytes. */
    if (new_size == 0) {
        memsys_tagged_free(*(memsys_tag *)tag, block, old_size);
        return NULL;
    }
    /* For a new block, old_size is the kind of object. */
    resized_block = (uintptr_t)block;
    resized_size = block ? old_size : 0;
    return memsys_tagged_realloc(*(memsys_tag *)tag, block, resized_size, new_size);
}

/* Lua cannot read its stack while that is the block being resized, and has no call that tells. A
 * level's first word is then an address in the old block or, since 5.4.5, an offset into it. */
static bool stack_is_moving(const lua_Debug *level)
{
    uintptr_t function = *(const uintptr_t *)level->i_ci;
    return function < resized_size || function - resized_block < resized_size;
}

static void add_frames(memsys_guest_stack *stack, void *unused)
{
    (void)unused;
    lua_Debug level;
    bool has_room = running != NULL;
    for (int depth = 0; has_room && lua_getstack(running, depth, &level); depth++) {
        if (stack_is_moving(&level)) {
            memsys_guest_add_frame(stack, "(Lua's stack)", NULL, 0);
            return;
        }
        lua_getinfo(running, "Sln", &level);
        const char *name = level.name ? level.name : *level.what == 'm' ? "(chunk)" : "(anonymous)";
        has_room = memsys_guest_add_frame(stack, name, level.short_src,
                                          level.currentline > 0 ? (uint32_t)level.currentline : 0);
    }
}

static uint64_t running_task(void *unused)
{
    (void)unused;
    return (uintptr_t)running;
}

/* Stands around coroutine.resume, to follow which coroutine runs. */
static int resume(lua_State *state)
{
    luaL_checktype(state, 1, LUA_TTHREAD);
    lua_State *coroutine = lua_tothread(state, 1);
    lua_pushvalue(state, lua_upvalueindex(1));
    lua_insert(state, 1);
    running = coroutine;
    int status = lua_pcall(state, lua_gettop(state) - 1, LUA_MULTRET, 0);
    running = state;
    return status == LUA_OK ? lua_gettop(state) : lua_error(state);
}

static int run_protected(lua_State *state)
{
    const char *path = (const char *)lua_touserdata(state, 1);
    luaL_openlibs(state);
    lua_getglobal(state, "coroutine");
    lua_getfield(state, -1, "resume");
    lua_pushcclosure(state, resume, 1);
    lua_setfield(state, -2, "resume");
    if (luaL_loadfile(state, path) != LUA_OK)
        return lua_error(state);
    lua_call(state, 0, 0);
    return 0;
}

static bool run(char *path, memsys_tag *tag)
{
    lua_State *state = running = lua_newstate(allocate, tag);
    if (!state)
        return false;
    lua_pushcfunction(state, run_protected);
    lua_pushlightuserdata(state, path);
    bool done = lua_pcall(state, 1, 0, 0) == LUA_OK;
    if (!done)
        fprintf(stderr, "%s\n", luaL_tolstring(state, -1, NULL));

    memsys_tag_stats stats;
    if (memsys_tag_read(*tag, &stats) == MEMSYS_OK)
        printf("%s: %" PRId64 " bytes live (%d by Lua), %" PRId64 " at the peak\n", path,
               stats.live_bytes, lua_gc(state, LUA_GCCOUNT) * 1024 + lua_gc(state, LUA_GCCOUNTB),
               stats.peak_live_bytes);
    running = NULL;
    lua_close(state);
    return done;
}

static bool succeeds(memsys_status status)
{
    if (status != MEMSYS_OK)
        fprintf(stderr, "%s\n", memsys_last_error());
    return status == MEMSYS_OK;
}

int main(int argc, char **argv)
{
    static const memsys_guest lua = {.frames = add_frames, .task = running_task};
    memsys_guest_set(&lua);
    bool done = succeeds(memsys_profile_start_bytes(SAMPLE_BYTES));
    for (int i = 1; i < argc && done; i++) {
        char name[32];
        snprintf(name, sizeof name, "state %d", i);
        memsys_tag tag;
        /* The release is refused if the state has left a block. */
        done = succeeds(memsys_tag_register(name, MEMSYS_ALWAYS, &tag)) && run(argv[i], &tag) &&
               succeeds(memsys_tag_release(tag));
    }

    memsys_profile *profile = NULL;
    done = done && succeeds(memsys_profile_fetch(&profile)) &&
           succeeds(memsys_profile_write(profile, MEMSYS_FORMAT_TOP, SITES_SHOWN, stdout)) &&
           succeeds(memsys_profile_save(profile, MEMSYS_FORMAT_PPROF, "lua.pb.gz"));
    memsys_profile_free(profile);
    return done ? 0 : 1;
}
