/* What generated tasks use besides the machine's primitives. */
#define CODIR_SUPPORT static inline __attribute__((always_inline, unused, nodebug))

/* Notes that this task gives `done` away. The flag is a local, so a path that gives it once costs nothing. */
CODIR_SUPPORT codir_slot codir_give(_Bool *codir_gave, codir_slot codir_done)
{
    CODIR_IF_CHECKING(codir_check_give());
    if (*codir_gave)
        codir_fail(CODIR_DONE_TWICE, 0);
    *codir_gave = 1;
    return codir_done;
}

CODIR_SUPPORT int codir_in_range(long long codir_value, int codir_lowest)
{
    if (codir_value < codir_lowest || codir_value >= CODIR_MAX_COUNT)
        codir_fail(CODIR_BAD_COUNT, (long)codir_value);
    return (int)codir_value;
}

#define codir_checked_count(value) codir_in_range(value, 1 - CODIR_MAX_COUNT)
#define codir_checked_size(value) codir_in_range(value, 0)

/* A slot that begins enabled is opened with a count of one, and lowered once every slot is open. */
CODIR_SUPPORT int codir_held(int codir_count) { return codir_count > 0 ? codir_count : 1; }

CODIR_SUPPORT void codir_let_go(codir_slot codir_it, int codir_count, int codir_reset)
{
    if (codir_count <= 0)
        codir_expect(codir_it, codir_reset ? codir_count - 1 : -1);
}

CODIR_SUPPORT void codir_reset_by(codir_ending *codir_later, codir_slot codir_it, int codir_reset)
{
    if (codir_reset)
        codir_rearm_last(codir_later, codir_it, codir_reset);
}

#define CODIR_LAST_SIGNAL(slot) codir_signal_last(codir_later, slot)
#define CODIR_LAST_SYNC(value, pointer, slot) ((void)(*(pointer) = (value)), codir_signal_last(codir_later, slot))

CODIR_SUPPORT codir_slot codir_pick(codir_frame *codir_owner, codir_family *codir_all, long long codir_index)
{
    if (codir_index < 0 || codir_index >= codir_all->size)
        codir_fail(CODIR_BAD_INDEX, (long)codir_index);
    return codir_member_slot(codir_owner, codir_all->members + codir_index);
}

/* A family is its members, and then a column of ints for its counts or resets if they are not constant. */
CODIR_SUPPORT unsigned long long codir_family_bytes(const codir_family *codir_all, int codir_columns)
{
    return ((sizeof(codir_member) + codir_columns * sizeof(int)) * (unsigned long long)codir_all->size + 15) & ~15ull;
}

CODIR_SUPPORT int *codir_column(const codir_family *codir_all, int codir_number)
{
    return (int *)(void *)(codir_all->members + codir_all->size) + codir_number * codir_all->size;
}

/* Gives a family its members, and returns the first byte after them. */
CODIR_SUPPORT char *codir_place_family(codir_family *codir_all, int codir_columns, char *codir_room)
{
    codir_all->members = (codir_member *)(void *)codir_room;
    codir_will_fill(codir_room, codir_family_bytes(codir_all, codir_columns));
    return codir_room + codir_family_bytes(codir_all, codir_columns);
}

/* A size that does not fit an address asks for more than any machine has. */
CODIR_SUPPORT void *codir_extend_by(unsigned long long codir_bytes)
{
    return codir_extend(codir_bytes > __PTRDIFF_MAX__ ? __PTRDIFF_MAX__ : codir_bytes ? codir_bytes : 16);
}

CODIR_SUPPORT void *codir_round_up(void *codir_address, __UINTPTR_TYPE__ codir_alignment)
{
    return (char *)codir_address + (-(__UINTPTR_TYPE__)codir_address & (codir_alignment - 1));
}
