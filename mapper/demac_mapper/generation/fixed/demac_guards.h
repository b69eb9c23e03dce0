/* What the host program tests, or works out, before it calls a kernel. */
#ifndef DEMAC_GUARDS_H
#define DEMAC_GUARDS_H

#ifdef __cplusplus
extern "C" {
#endif

/* The bytes of a block from malloc. */
unsigned long demac_allocated(const void *);

/* PROTOTYPES */

#ifdef __cplusplus
}

/* A number or a pointer for each row of a vector of vectors. It lasts until the kernel has returned. */
template <typename DemacItem> class demac_table {
    DemacItem *demac_items;

public:
    template <typename DemacRows, typename DemacOf>
    demac_table(DemacRows &demac_all, DemacOf demac_of) : demac_items(new DemacItem[demac_all.size()])
    {
        for (unsigned long demac_row = 0; demac_row < demac_all.size(); demac_row++)
            demac_items[demac_row] = demac_of(demac_all[demac_row]);
    }
    demac_table(const demac_table &) = delete;
    ~demac_table() { delete[] demac_items; }
    DemacItem *data() { return demac_items; }
};

template <typename DemacRows> demac_table<const void *> demac_rows(DemacRows &demac_all)
{
    return {demac_all, [](auto &demac_row) { return demac_row.data(); }};
}

template <typename DemacRows> demac_table<unsigned long long> demac_sizes(DemacRows &demac_all)
{
    return {demac_all, [](auto &demac_row) { return demac_row.size(); }};
}
#endif

#endif
