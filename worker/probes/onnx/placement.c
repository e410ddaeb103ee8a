/* The log's lines are " All nodes placed on [P]. Number of nodes: N", or else for each provider
 * " Node(s) placed on [P]. Number of nodes: N" and then "  OPERATOR (NAME)" for each node. Earlier
 * lines say which nodes CUDA has no kernel for, and which ONNX Runtime keeps on the CPU on purpose,
 * as it does with arithmetic on shapes. Those are no fallback. */
#include "worker/probes/onnx/placement.h"

#include <stdlib.h>

static const char CPU[] = "CPUExecutionProvider";

static cJSON *fallback_to(struct placement *placement, const char *provider) {
    if (!placement->fallback)
        placement->fallback = cJSON_CreateObject();
    cJSON *operators = json_get(placement->fallback, provider);
    return operators ? operators : cJSON_AddObjectToObject(placement->fallback, provider);
}

static void read_provider(struct placement *placement, const char *name, bool has_all) {
    const char *count = strrchr(name, ':');
    long nodes = count ? strtol(count + 1, NULL, 10) : 0;
    char *provider = text_format("%.*s", (int)strcspn(name, "]"), name);
    if (text_equal(provider, placement->provider)) {
        placement->placed += nodes;
    } else if (has_all) {
        placement->elsewhere += nodes;
        fallback_to(placement, provider);
    } else {
        placement->listing = text_copy(provider);
    }
    free(provider);
}

/* Nodes need not have names, so a name alone does not show that a node was chosen. */
static void read_node(struct placement *placement, const char *node) {
    int length = (int)strcspn(node, " ");
    char *operator_name = text_format("%.*s", length, node);
    if (!text_equal(placement->listing, CPU) || !map_get(&placement->chosen, node + length) ||
        map_get(&placement->refused, operator_name)) {
        cJSON *operators = fallback_to(placement, placement->listing);
        json_set(operators, operator_name,
                 cJSON_CreateNumber(json_number(operators, operator_name, 0) + 1));
        placement->elsewhere++;
    }
    free(operator_name);
}

/* What stands between the two phrases, or NULL. The caller frees it. */
static char *between(const char *message, const char *before, const char *after) {
    const char *start = strstr(message, before);
    const char *end = start ? strstr(start += strlen(before), after) : NULL;
    return end ? text_format("%.*s", (int)(end - start), start) : NULL;
}

static void read_decision(struct placement *placement, const char *message) {
    char *name = between(message, "Force fallback to CPU execution for node: ", " because the CPU");
    char *operator_name = between(message, "for Op type: ", " node name: ");
    if (name) {
        char *listed = text_format(" (%s)", name);
        map_put(&placement->chosen, listed, placement);
        free(listed);
    }
    if (operator_name)
        map_put(&placement->refused, operator_name, placement);
    free(operator_name);
    free(name);
}

void placement_read_log(struct placement *placement, const char *message) {
    if (placement->listing && text_starts_with(message, "  ")) {
        read_node(placement, message + 2);
        return;
    }
    free(placement->listing);
    placement->listing = NULL;
    bool has_all = text_starts_with(message, " All nodes placed on [");
    if (has_all || text_starts_with(message, " Node(s) placed on ["))
        read_provider(placement, strchr(message, '[') + 1, has_all);
    else
        read_decision(placement, message);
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
    free(placement->listing);
    map_free(&placement->chosen);
    map_free(&placement->refused);
    *placement = (struct placement){.provider = placement->provider};
}
