// Ways of writing C++ that a kernel's call or text must allow for.
#include <cstdio>
#include <cstdlib>
#include <vector>

struct Table {
    std::vector<int> items;

    void add_to(std::vector<int> &sums) const
    {
        for (size_t i = 0; i < items.size(); i++) // moves
            sums[i] += items[i];
    }
};

struct Base {
    int size = 1;
    int base_size() const { return size; }
};

struct Derived : Base {
    int size = 500;
};

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 20, changed = 1;
    std::vector<int> v(n);
    auto steady = [n](int x) { return x + n; };
    auto stale = [=](auto x) { return x + changed; };
    changed = 1 + n / 30;
    Derived derived;

    for (int i = 0; i < n; i++) // moves
        v[i] = steady(i);
    for (int i = 0; i < n; i++) // stays
        v[i] += stale(i);
    for (int i = 0; i < n; i++) // stays
        v[i] += derived.base_size();
    for (auto it = v.begin(); it != v.end(); ++it) // moves
        *it *= 3;
    for (auto it = v.begin() + 1; it != v.end(); ++it) // stays
        *it += *(it - 1);
    Table{v}.add_to(v);
    printf("%d\n", v.back());
}
