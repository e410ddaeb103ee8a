/* The log's lines are " All nodes placed on [P]. Number of nodes: N", or else for each provider
 * " Node(s) placed on [P]. Number of nodes: N" and then "  OPERATOR (NAME)" for each node. */
#include "worker/probes/onnx/placement.h"

#include <stdlib.h>

static void read_provider(struct placement *placement, const char *name) {
    const char *count = strrchr(name, ':');
    long nodes = count ? strtol(count + 1, NULL, 10) : 0;
    char *provider = text_format("%.*s", (int)strcspn(name, "]"), name);
    if (text_equal(provider, placement->provider)) {
        placement->placed += nodes;
        placement->listing = NULL;
    } else {
        placement->elsewhere += nodes;
        if (!placement->fallback)
            placement->fallback = cJSON_CreateObject();
        placement->listing = cJSON_AddObjectToObject(placement->fallback, provider);
    }
    free(provider);
}

static void read_node(cJSON *listing, const char *node) {
    char *operator_name = text_format("%.*s", (int)strcspn(node, " "), node);
    json_set(listing, operator_name,
             cJSON_CreateNumber(json_number(listing, operator_name, 0) + 1));
    free(operator_name);
}

void placement_read_log(struct placement *placement, const char *message) {
    if (text_starts_with(message, " All nodes placed on [") ||
        text_starts_with(message, " Node(s) placed on ["))
        read_provider(placement, strchr(message, '[') + 1);
    else if (placement->listing && text_starts_with(message, "  "))
        read_node(placement->listing, message + 2);
    else
        placement->listing = NULL;
}

bool placement_report(const struct placement *placement, struct reply *reply) {
    if (!placement->placed && !placement->elsewhere)
        reply_warn(reply, "ONNX Runtime did not say which nodes run on %s, so some may not",
                   placement->provider);
    if (!placement->elsewhere)
        return true;
    char *where = json_print(placement->fallback);
    if (placement->placed)
        reply_warn(reply, "some nodes fell back from %s: %s", placement->provider, where);
    else
        reply_record(reply, REPLY_FAILED,
                     "%s took none of the model's nodes, which went to %s; the log may say why",
                     placement->provider, where);
    free(where);
    reply_note(reply, "fallback", cJSON_Duplicate(placement->fallback, true));
    return placement->placed > 0;
}

void placement_free(struct placement *placement) {
    cJSON_Delete(placement->fallback);
    *placement = (struct placement){.provider = placement->provider};
}
