#include "worker/probes/kit/item_order.h"

static bool read_index(const cJSON *item, size_t *index) {
    if (!json_is_integer(item) || item->valuedouble < 0)
        return false;
    *index = (size_t)item->valuedouble;
    return true;
}

bool item_order_read(const cJSON *request, struct item_order *order, struct reply *reply) {
    const cJSON *positions = json_get(request, "positions"), *items = json_get(request, "items");
    int count = cJSON_GetArraySize(positions);
    bool ok =
        count <= ITEM_ORDER_MAX_POSITIONS && read_index(json_get(request, "rest"), &order->rest);
    order->count = (size_t)count;
    for (int i = 0; ok && i < count; i++)
        ok = read_index(cJSON_GetArrayItem(positions, i), &order->positions[i]) &&
             read_index(cJSON_GetArrayItem(items, i), &order->items[i]);
    return ok || reply_failed(reply, "infer needs rest, and an item for each of up to %d positions",
                              ITEM_ORDER_MAX_POSITIONS);
}

size_t item_order_at(const struct item_order *order, size_t position, size_t batch, size_t items) {
    if (!order)
        return position == 0 ? 0 : (position == batch - 1 ? 1 : position + 1) % items;
    for (size_t i = 0; i < order->count; i++)
        if (order->positions[i] == position)
            return order->items[i] % items;
    return order->rest % items;
}
