#include "coordinator/export/naming.h"

#include "common/util/hash.h"

enum {
    MAX_NAME_BYTES = 200, /* of the 255 that file systems allow */
    PARTS = 3
};

static const struct rated_curve *row_of(const struct deployment *deployment) {
    return deployment->decision->curves;
}

static const char *part_of(const struct rated_curve *row, size_t part) {
    const char *parts[PARTS] = {row->attributes.row_label, row->curve->device_class,
                                row->curve->device};
    return parts[part];
}

/* A row that failed counts, so that a name does not depend on how the other rows fared. */
static char *full_name(const struct deployment *own, const struct deployment *first,
                       const struct deployment *end) {
    struct text name = {0};
    text_add(&name, curve_row_name(row_of(own)->curve));
    for (size_t part = 0; part < PARTS; part++) {
        const char *value = part_of(row_of(own), part);
        bool differs = false;
        for (const struct deployment *other = first; !differs && other < end; other++)
            differs = !candidate_why_unserved(row_of(other)) &&
                      !text_equal(part_of(row_of(other), part), value);
        if (differs && *value)
            text_addf(&name, "-%s", value);
    }
    return text_take(&name);
}

/* Only ASCII, because parts of Triton cannot open other paths. A leading dot would hide the folder,
 * and a leading dash would make it look like a flag. */
static bool is_safe(const char *at, bool is_first) {
    if (*at == '.' || *at == '-')
        return !is_first && (*at == '-' || (at[-1] != '.' && at[1] != '.'));
    return (*at >= '0' && *at <= '9') || (*at >= 'A' && *at <= 'Z') || (*at >= 'a' && *at <= 'z');
}

/* A name that loses letters gets a hash in their place. */
static char *safe_name(const char *name) {
    struct text safe = {0};
    bool is_lossy = !*name || strlen(name) > MAX_NAME_BYTES;
    for (const char *at = name; *at && safe.length < MAX_NAME_BYTES; at++) {
        unsigned char byte = (unsigned char)*at;
        is_lossy |= byte >= 0x80;
        if ((byte & 0xc0) != 0x80) /* else it continues a character of UTF-8 */
            text_add_bytes(&safe, is_safe(at, at == name) ? at : "_", 1);
    }
    if (is_lossy)
        text_add_item(&safe, "-", "%.6s", hash_format("%s", name).hex);
    return text_take(&safe);
}

/* Adds a hash of what it was, which does not depend on the order of the models. */
static void make_unique(struct deployment *deployment, const char *full, struct map *taken) {
    while (map_get(taken, deployment->name)) {
        char *longer = text_format("%s-%.6s", deployment->name, hash_format("%s", full).hex);
        free(deployment->name);
        deployment->name = longer;
    }
    map_put(taken, deployment->name, deployment);
}

void naming_assign(struct deployments *deployments) {
    struct deployment *all = deployments->at;
    struct strings full = {0};
    for (size_t first = 0, end = 0; first < deployments->count; first = end) {
        while (end < deployments->count &&
               row_of(&all[end])->model_order == row_of(&all[first])->model_order)
            end++;
        for (size_t i = first; i < end; i++) {
            strings_take(&full, full_name(&all[i], &all[first], &all[end]));
            all[i].name = all[i].model.rated ? safe_name(full.at[i]) : NULL;
        }
    }
    /* A model whose own name is safe keeps it, so those go first. */
    struct map taken = {0};
    for (size_t i = 0; i < full.count; i++)
        if (all[i].name && text_equal(all[i].name, curve_row_name(row_of(&all[i])->curve)))
            make_unique(&all[i], full.at[i], &taken);
    for (size_t i = 0; i < full.count; i++)
        if (all[i].name && map_get(&taken, all[i].name) != &all[i])
            make_unique(&all[i], full.at[i], &taken);
    map_free(&taken);
    strings_free(&full);
}
