// A C++17 memory resource on memsys, which charges a container's memory to a tag.
// CMakeLists.txt, beside this file, builds it.
#include <memsys.h>

#include <iostream>
#include <map>
#include <memory_resource>
#include <stdexcept>
#include <string>
#include <vector>

class tagged_resource : public std::pmr::memory_resource
{
  public:
    explicit tagged_resource(const char *name)
    {
        if (memsys_tag_register(name, MEMSYS_ALWAYS, &tag) != MEMSYS_OK)
            throw std::runtime_error(memsys_last_error());
    }

    tagged_resource(const tagged_resource &) = delete;
    tagged_resource &operator=(const tagged_resource &) = delete;

    ~tagged_resource() override
    {
        if (memsys_tag_release(tag) != MEMSYS_OK)
            std::cerr << memsys_last_error() << '\n';
    }

    memsys_tag_stats stats() const
    {
        memsys_tag_stats result{};
        memsys_tag_read(tag, &result);
        return result;
    }

  private:
    void *do_allocate(std::size_t size, std::size_t alignment) override
    {
        // A plain block is aligned only for the ordinary objects that fit in it.
        void *block = alignment <= alignof(std::max_align_t) && alignment <= size
                          ? memsys_tagged_alloc(tag, size)
                          : memsys_tagged_alloc_aligned(tag, alignment, size);
        if (!block)
            throw std::bad_alloc();
        return block;
    }

    void do_deallocate(void *block, std::size_t size, std::size_t) override
    {
        memsys_tagged_free(tag, block, size);
    }

    bool do_is_equal(const std::pmr::memory_resource &other) const noexcept override
    {
        return this == &other;
    }

    memsys_tag tag = 0;
};

struct alignas(128) counter {
    long value;
};

int main()
{
    tagged_resource index("index");
    {
        std::pmr::vector<counter> counters(1000, &index);
        std::cout << "counters: " << index.stats().live_bytes << " bytes, misaligned by "
                  << reinterpret_cast<std::uintptr_t>(counters.data()) % alignof(counter) << '\n';
    }
    std::pmr::map<int, std::pmr::string> names(&index);
    for (int number = 0; number < 100; number++)
        names.emplace(number, "a name that is too long to lie in the string itself");
    std::cout << "names: " << index.stats().live_blocks << " blocks\n"
              << "peak: " << index.stats().peak_live_bytes << " bytes\n";
}
