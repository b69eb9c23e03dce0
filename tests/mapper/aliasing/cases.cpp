// Ways for two pointers to be the same, or provably apart, in C++.
#include <algorithm>
#include <array>
#include <functional>
#include <memory>
#include <vector>

#include "probe.h"

using Floats = std::vector<float>;

struct Matrix {
    Floats cells;
    explicit Matrix(int count) : cells(count) {}
    float *data() { return cells.data(); }
};

struct Owner {
    float *cells;
    Owner() : cells(new float[4]()) {}
    ~Owner() { delete[] cells; }
};

struct Base {
    virtual float *pick(float *a, float *) { return a; }
};

struct Derived : Base {
    float *pick(float *, float *b) override { return b; }
};

struct Inward {
    float cells[4] = {};
    float *start = cells;
};

struct Teller {
    float **where, *what;
    ~Teller() { *where = what; }
};

struct Wrapped {
    float *held;
    Wrapped(float *given) : held(given) {}
};

struct Outer {
    Wrapped inner;
};

struct Bound {
    float &cell;
};

static float spare[4], *noted, *kept;

struct Noter {
    void operator()(float &cell) const { noted = &cell; }
};

template <typename T> struct Keeper {
    void operator()(T &cell) const { kept = &cell; }
};

template <typename T> struct Shared {
    static T *start;
};
template <typename T> T *Shared<T>::start = spare;

static Floats made(int count) { Floats all(count); return all; }
static Floats told(float *&where) { Floats all(4); where = all.data(); return all; }
static Inward inward() { return Inward(); }
static float *fallback(float *given = spare) { return given; }
template <typename T> static T &first(T &a, T &) { return a; }

PROBE(apart_vectors)
PROBE(apart_copies)
PROBE(apart_results)
PROBE(apart_classes)
PROBE(apart_owners)
PROBE(apart_smart_pointers)
PROBE(apart_through_a_lambda)
PROBE(apart_through_a_template)
PROBE(same_through_a_reference)
PROBE(same_through_a_reference_member)
PROBE(same_after_std_swap)
PROBE(same_after_swapping_vectors)
PROBE(same_after_a_move)
PROBE(same_after_moving_into_a_vector)
PROBE(same_after_a_return)
PROBE(same_after_an_elided_copy)
PROBE(same_through_a_virtual)
PROBE(same_through_a_destructor)
PROBE(same_through_a_hidden_constructor)
PROBE(same_through_a_default)
PROBE(same_through_a_vector_of_pointers)
PROBE(same_through_a_list_of_pointers)
PROBE(same_through_emplace)
PROBE(same_through_an_iterator)
PROBE(same_through_a_functor)
PROBE(same_through_a_capture)
PROBE(same_through_a_generic_lambda)
PROBE(same_through_a_binding)
PROBE(same_through_an_exception)
PROBE(same_through_placement)
PROBE(same_through_a_pair)
PROBE(same_through_a_template_variable)
PROBE(same_through_a_template_functor)
PROBE(same_through_std_function)
PROBE(same_through_a_member_pointer)
PROBE(same_through_a_chosen_reference)
PROBE(same_through_a_cast_reference)
PROBE(same_through_a_shared_pointer)
PROBE(same_through_std_array)
PROBE(same_through_std_copy)
PROBE(same_in_elements_built_unseen)
PROBE(same_in_a_new_array)
PROBE(same_through_a_base)

/* Each case has arrays of its own, since what escapes in one would blur the next. */
#define ARRAYS float x[4] = {0}, y[4] = {0}

int main(void)
{
    {
        ARRAYS;
        Floats v(4), w(4); std::fill(v.begin(), v.end(), 1); std::fill(w.begin(), w.end(), 1);
        apart_vectors(v.data(), &w[0]);
    }
    {
        ARRAYS;
        Floats v(4), w = v;
        apart_copies(v.data(), w.data());
    }
    {
        ARRAYS;
        Floats v = made(4), w = made(4);
        apart_results(v.data(), w.data());
    }
    {
        ARRAYS;
        Matrix m(4), n(4);
        apart_classes(m.data(), n.data());
    }
    {
        ARRAYS;
        Owner m, n;
        apart_owners(m.cells, n.cells);
    }
    {
        ARRAYS;
        auto p = std::make_unique<float[]>(4); std::unique_ptr<float[]> q(new float[4]);
        apart_smart_pointers(q.get(), p.get());
    }
    {
        ARRAYS;
        auto call = [&](float *p) { apart_through_a_lambda(p, y); }; call(x);
    }
    {
        ARRAYS;
        apart_through_a_template(first(x, y), y);
    }
    {
        ARRAYS;
        float *p = y, *&r = p; r = x;
        same_through_a_reference(p, x);
    }
    {
        ARRAYS;
        Bound b{x[0]};
        same_through_a_reference_member(&b.cell, x);
    }
    {
        ARRAYS;
        float *p = x, *q = y; std::swap(p, q);
        same_after_std_swap(p, y);
    }
    {
        ARRAYS;
        Floats v(4), w(4); float *p = v.data(); v.swap(w);
        same_after_swapping_vectors(p, w.data());
    }
    {
        ARRAYS;
        Matrix m(4); float *p = m.data(); Matrix n = std::move(m);
        same_after_a_move(p, n.data());
    }
    {
        ARRAYS;
        Floats v(4); float *p = v.data(); std::vector<Floats> all; all.push_back(std::move(v));
        same_after_moving_into_a_vector(p, all[0].data());
    }
    {
        ARRAYS;
        float *p; Floats v = told(p);
        same_after_a_return(p, v.data());
    }
    {
        ARRAYS;
        Inward i = inward();
        same_after_an_elided_copy(i.start, i.cells);
    }
    {
        ARRAYS;
        Derived d; Base &b = d;
        same_through_a_virtual(b.pick(x, y), y);
    }
    {
        ARRAYS;
        float *p = y; { Teller t{&p, x}; } same_through_a_destructor(p, x);
    }
    {
        ARRAYS;
        Outer o{x};
        same_through_a_hidden_constructor(o.inner.held, x);
    }
    {
        ARRAYS;
        same_through_a_default(fallback(), spare);
    }
    {
        ARRAYS;
        std::vector<float *> all; all.push_back(x); for (float *p : all) same_through_a_vector_of_pointers(p, x);
    }
    {
        ARRAYS;
        std::vector<float *> all{x, y};
        same_through_a_list_of_pointers(all[1], y);
    }
    {
        ARRAYS;
        std::vector<Wrapped> all; all.emplace_back(x);
        same_through_emplace(all.back().held, x);
    }
    {
        ARRAYS;
        Floats v(4);
        same_through_an_iterator(&*v.begin(), v.data());
    }
    {
        ARRAYS;
        std::for_each(x, x + 1, Noter());
        same_through_a_functor(noted, x);
    }
    {
        ARRAYS;
        float *p = x; auto get = [q = p] { return q; };
        same_through_a_capture(get(), x);
    }
    {
        ARRAYS;
        auto get = [](auto p) { return p; };
        same_through_a_generic_lambda(get(x), x);
    }
    {
        ARRAYS;
        Wrapped w(x); auto [p] = w;
        same_through_a_binding(p, x);
    }
    {
        ARRAYS;
        try { throw &x[0]; } catch (float *p) { same_through_an_exception(p, x); }
    }
    {
        ARRAYS;
        same_through_placement(new (x) float[2], x);
    }
    {
        ARRAYS;
        auto both = std::make_pair(&x[0], 1);
        same_through_a_pair(both.first, x);
    }
    {
        ARRAYS;
        same_through_a_template_variable(Shared<float>::start, spare);
    }
    {
        ARRAYS;
        std::for_each(y, y + 1, Keeper<float>());
        same_through_a_template_functor(kept, y);
    }
    {
        ARRAYS;
        std::function<float *(float *)> get = [](float *p) { return p; };
        same_through_std_function(get(x), x);
    }
    {
        ARRAYS;
        Wrapped w(x);
        float *Wrapped::*member = &Wrapped::held;
        same_through_a_member_pointer(w.*member, x);
    }
    {
        ARRAYS;
        float *p = y, *q = y;
        (x[0] ? p : q) = x;
        same_through_a_chosen_reference(q, x);
    }
    {
        ARRAYS;
        void *p = y;
        reinterpret_cast<float *&>(p) = x;
        same_through_a_cast_reference((float *)p, x);
    }
    {
        ARRAYS;
        auto p = std::make_shared<Matrix>(4), q = p;
        same_through_a_shared_pointer(p->data(), q->data());
    }
    {
        ARRAYS;
        std::array<float *, 2> a{x, y}, b = a;
        b.fill(a.at(1));
        same_through_std_array(b[0], y);
    }
    {
        ARRAYS;
        std::vector<float *> a(1, x), b(1, y);
        std::copy(a.begin(), a.end(), b.begin());
        same_through_std_copy(b[0], x);
    }
    {
        ARRAYS;
        std::vector<Inward> all(2);
        same_in_elements_built_unseen(all[1].start, all[1].cells);
    }
    {
        ARRAYS;
        Inward *all = new Inward[2];
        same_in_a_new_array(all[1].start, all[1].cells);
    }
    {
        ARRAYS;
        struct Child : Wrapped { using Wrapped::Wrapped; } child(x);
        same_through_a_base(child.held, x);
    }
    return 0;
}
