// All of its memory is allocated inside the standard library. It loses one document.
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <unistd.h>

#define NOT_INLINED __attribute__((noinline))

using index_type = std::map<std::string, std::vector<std::string>>;

struct document {
    std::string text = std::string(3000, 'd');
    std::shared_ptr<document> self;
};

// Without an argument it does not pause.
static bool is_slow;

static void work(int step, int steps)
{
    if (is_slow && step % (steps / 100) == 0)
        usleep(3000);
}

NOT_INLINED static void build_index(index_type &index)
{
    for (int i = 0; i < 4000; work(i++, 4000))
        index["a key that is too long to be inline " + std::to_string(i)].emplace_back(900, 'v');
}

template <typename Row> NOT_INLINED static size_t load_rows(const index_type &index)
{
    std::vector<Row> rows;
    for (int i = 0; i < 12000; work(i++, 12000))
        rows.emplace_back(1000, 'r');
    return rows.size() + index.size();
}

NOT_INLINED static void format_lines()
{
    for (int i = 0; i < 30000; work(i++, 30000)) {
        std::string line(200, 'l');
        asm volatile("" : : "r"(line.data()) : "memory");
    }
}

NOT_INLINED static void lose_document()
{
    auto cycle = std::make_shared<document>();
    cycle->self = cycle;
}

int main(int count, char **)
{
    is_slow = count > 1;
    index_type index;
    build_index(index);
    lose_document();
    size_t rows = load_rows<std::string>(index);
    format_lines();
    return rows == 0;
}
