/* Procedures that say where they run, for any kind of node. */
#include <codir.h>
#include <stdint.h>
#include <stdio.h>

#pragma codir tp node(wanted) out(found)
void locate(long long wanted, int *found, codir_slot done)
{
    SYNC(100 * codir_nodes() + codir_node(), found, done);
}

#pragma codir tp out(found[0:n])
void pins(int first, int n, int *found, codir_slot done)
{
    #pragma codir cod id(spread) dep(0, 0)
    {
        for (int i = 0; i < n; i++)
            locate(first + i, found + i, end);
    }

    #pragma codir cod id(end) dep(n, 0)
    {
        SIGNAL(done);
    }
}

/* Every call goes to another node, so far more wait at once than a node has guests. */
#pragma codir tp node(n) out(result)
void hop(int n, int *result, codir_slot done)
{
    int x, y;

    #pragma codir cod id(split) dep(0, 0)
    {
        if (n < 2) {
            SYNC(n, result, done);
            return;
        }
        hop(n - 1, &x, add);
        hop(n - 2, &y, add);
    }

    #pragma codir cod id(add) dep(2, 0)
    {
        SYNC(x + y, result, done);
    }
}

#pragma codir tp node(n) out(result)
void relay(int n, int sum, int *result, codir_slot done)
{
    printf("%d ", n);
    if (n == 0)
        SYNC(sum, result, done);
    else
        relay(n - 1, sum + n, result, done);
}

#pragma codir tp on(host) out(bits)
void on_host(int *bits, codir_slot done) { SYNC(8 * (int)sizeof(void *), bits, done); }

#pragma codir tp on(cores) out(bits[0:2])
void on_cores(int *bits, codir_slot done)
{
    bits[0] = 8 * (int)sizeof(void *);
    on_host(bits + 1, done);
}

#pragma codir tp out(bits[0:3])
void sides(int *bits, codir_slot done)
{
    #pragma codir cod id(start) dep(0, 0)
    {
        on_host(bits, end);
        on_cores(bits + 1, end);
    }

    #pragma codir cod id(end) dep(2, 0)
    {
        SIGNAL(done);
    }
}

typedef struct {
    char tag;
    long values[2];
    codir_slot reply;
    double weight;
} Order;

/* It takes a struct whose layout differs between machines, answers through its slot, and sends another. */
#pragma codir tp node(1)
void clerk(Order order, codir_ref to, codir_slot done)
{
    Order answer = {order.tag + 1, {order.values[1], -order.values[0]}, 0, 2 * order.weight};
    EXPECT(order.reply, 1);
    SIGNAL(order.reply);
    SEND(&answer, to, 1, order.reply);
    SIGNAL(done);
}

#pragma codir tp node(0) out(got[0:4])
void errand(long value, double *got, codir_slot done)
{
    Order answer;

    #pragma codir cod id(start) dep(0, 0)
    {
        clerk((Order){'a', {value, 7}, end, 1.25}, REF(&answer), end);
    }

    #pragma codir cod id(end) dep(2, 0)
    {
        got[0] = answer.tag, got[1] = answer.values[0], got[2] = answer.values[1], got[3] = answer.weight;
        SIGNAL(done);
    }
}

#pragma codir tp node(2)
void messenger(codir_slot to, codir_slot done)
{
    SIGNAL(to);
    SIGNAL(done);
}

/* The data is on its way to node 0 when node 2 is told to say that it is there. */
#pragma codir tp node(1) in(data[0:n])
void sender(int n, const int *data, codir_ref to, codir_slot unheeded, codir_slot heeded, codir_slot done)
{
    SEND(data, to, n, unheeded);
    messenger(heeded, done);
}

#pragma codir tp in(data[0:n]) out(copy[0:n], last)
void hearsay(int n, const int *data, int *copy, int *last, codir_slot done)
{
    #pragma codir cod id(start) dep(0, 0)
    {
        sender(n, data, REF(copy), end, look, end);
    }

    #pragma codir cod id(look) dep(1, 0)
    {
        SYNC(copy[n - 1], last, end);
    }

    #pragma codir cod id(end) dep(3, 0)
    {
        SIGNAL(done);
    }
}

/* It signals so many times, and then waits for ever or ends. */
#pragma codir tp node(1)
void actor(int signals, int waits, codir_slot parent, codir_slot done)
{
    #pragma codir cod id(greet) dep(0, 0)
    {
        for (volatile int spins = signals < 0; spins;) {
        }
        for (int i = 0; i < signals; i++)
            SIGNAL(parent);
        SIGNAL(answer);
    }

    #pragma codir cod id(answer) dep(1 + waits, 0)
    {
        SIGNAL(done);
    }
}

#pragma codir tp
void stage(int signals, int waits, codir_slot done)
{
    #pragma codir cod id(start) dep(0, 0)
    {
        actor(signals, waits, heard, end);
    }

    #pragma codir cod id(heard) dep(1, 0)
    {
        SIGNAL(end);
    }

    #pragma codir cod id(end) dep(2, 0)
    {
        SIGNAL(done);
    }
}

#pragma codir tp node(1) in(data[0:n]) out(sum)
void add_up(long long n, const uint8_t *data, uint64_t *sum, codir_slot done)
{
    uint64_t total = 0;
    for (long long i = 0; i < n; i++)
        total += data[i] * (uint64_t)(i % 251);
    SYNC(total, sum, done);
}

#pragma codir tp in(data[0:n]) out(sum)
void haul(long long n, const uint8_t *data, uint64_t *sum, codir_slot done) { add_up(n, data, sum, done); }
