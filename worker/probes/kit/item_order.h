/* Which item is at each position of a batch. docs/probes.md defines both orders. */
#ifndef BATCHSWEEP_KIT_ITEM_ORDER_H
#define BATCHSWEEP_KIT_ITEM_ORDER_H

#include "worker/probes/kit/reply.h"

enum {
    GENERATOR_ITEMS = 64, /* how many different items are generated */
    ITEM_ORDER_MAX_POSITIONS = 64,
};

/* The order that an `infer` request asks for. */
struct item_order {
    size_t count, rest;
    size_t positions[ITEM_ORDER_MAX_POSITIONS], items[ITEM_ORDER_MAX_POSITIONS];
};

bool item_order_read(const cJSON *request, struct item_order *order, struct reply *reply);

/* The item, of `items` different ones, at a position. Without an order, that of a timed batch. */
size_t item_order_at(const struct item_order *order, size_t position, size_t batch, size_t items);

#endif
