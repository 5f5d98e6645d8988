/* Short names, and which frames are plumbing. */
#include "profile/analyse/names.h"
#include "support/unit.h"

#include <stdlib.h>

TEST(names_lose_only_what_is_hard_to_read)
{
    static const char *const pairs[][2] = {
        {"parse_line", "parse_line"},
        {"", ""},
        {"parse(char const*)", "parse(char const*)"},
        {"void std::vector<std::pair<int, long>, std::allocator<int> >::_M_realloc_insert<int, "
         "char>(__gnu_cxx::__normal_iterator<int*, std::vector<int> >, int&&, char&&)",
         "std::vector<>::_M_realloc_insert<>(...)"},
        {"std::__cxx11::basic_string<char, std::char_traits<char> >::_M_construct(unsigned long, "
         "char)",
         "std::basic_string<>::_M_construct(unsigned long, char)"},
        {"name[abi:cxx11](int) [clone .cold]", "name(int)"},
        {"(anonymous namespace)::load(int)", "(anonymous namespace)::load(int)"},
        {"unsigned long (anonymous namespace)::load<3>(int)", "(anonymous namespace)::load<>(int)"},
        {"run(int)::{lambda(long, int)#1}::operator()(long) const",
         "run(int)::{lambda(long, int)#1}::operator()(long) const"},
        {"Log& operator<< <Row<int> >(Log&, Row<int> const&)", "operator<< <>(Log&, Row<> const&)"},
        {"Key<int>::operator<(Key<int> const&) const", "Key<>::operator<(Key<> const&) const"},
        {"bool std::operator==<char>(int)", "std::operator==<>(int)"},
        {"Handle<int>::operator->() const", "Handle<>::operator->() const"},
        {"operator new[](unsigned long)", "operator new[](unsigned long)"},
        {"std::enable_if<((3)>(2)), int>::type pick<3>()", "pick<>()"},
        {"decltype (a(b)) call<int>(int)", "call<>(int)"},
        {"<alloc::vec::Vec<u8, A> as core::clone::Clone>::clone",
         "<alloc::vec::Vec<> as core::clone::Clone>::clone"},
        {"app::load::<app::Row>", "app::load<>"},
        {"broken<a<b", "broken<>"},
        {"broken)>}[abi:", "broken)>}"}};
    char room[MEMSYS_SHORT_NAME_SIZE];
    for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++)
        assert_string_equal(memsys_short_name(pairs[i][0], room), pairs[i][1]);
}

TEST(any_text_gives_a_name_that_fits)
{
    static const char *const parts[] = {"a", "<", ">", "(", ")", " ", "::", "{", "operator", "-"};
    static char name[20000];
    char room[MEMSYS_SHORT_NAME_SIZE];
    unsigned seed = 1;
    for (int round = 0; round < 300; round++) {
        char *end = name;
        for (int i = 0; i < 6 * round + 1; i++)
            end = stpcpy(end, parts[(size_t)rand_r(&seed) % (sizeof parts / sizeof *parts)]);
        assert_true(strlen(memsys_short_name(name, room)) < sizeof room);
    }
    memset(name, 'a', sizeof name - 1);
    assert_string_equal(memsys_short_name(name, room) + sizeof room - 5, "a...");
}

static bool is_plumbing(const char *function, const char *file, const char *module)
{
    return memsys_frame_is_plumbing(
        &(memsys_frame){.function = function, .file = file, .module = module});
}

TEST(the_standard_library_and_wrappers_are_plumbing)
{
    static const char *const plumbing[] = {"xmalloc",
                                           "g_malloc0",
                                           "Perl_safesysrealloc",
                                           "sqlite3Malloc",
                                           "ngx_palloc",
                                           "xstrdup.part.0",
                                           "app::xmalloc(int)",
                                           "__rust_alloc",
                                           "alloc::raw_vec::finish_grow",
                                           "int* std::make<int>()"};
    static const char *const own[] = {"main",
                                      "node_alloc",
                                      "core::Engine::start()",
                                      "std::vector<int> load<int>()",
                                      "malloc_test",
                                      ""};
    for (size_t i = 0; i < sizeof plumbing / sizeof *plumbing; i++)
        assert_true(is_plumbing(plumbing[i], "a.c", "/bin/app"));
    for (size_t i = 0; i < sizeof own / sizeof *own; i++)
        assert_false(is_plumbing(own[i], "a.c", "/bin/app"));
    assert_true(is_plumbing("", "", "/lib/libc.so.6"));
    assert_true(is_plumbing("allocate", "/usr/include/c++/12/bits/allocator.h", "/bin/app"));
    assert_false(is_plumbing("", "", "/lib/libcurl.so.4"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_lose_only_what_is_hard_to_read),
        cmocka_unit_test(any_text_gives_a_name_that_fits),
        cmocka_unit_test(the_standard_library_and_wrappers_are_plumbing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
