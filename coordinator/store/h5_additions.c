#include "coordinator/store/h5_additions.h"

#include "common/util/log.h"

enum {
    MAX_JOINED_DEPTH = 8 /* a group may contain itself */
};

struct copy {
    const char *path;
    hid_t from, to;        /* the files */
    struct strings added;  /* paths of the objects that were copied from this file */
    struct strings *given; /* those from any file, and the attributes */
    struct error *error;
};

/* An object of the old file, by its path without the first slash. */
struct object_pair {
    struct copy *copy;
    const char *path;
    hid_t to; /* its namesake in the new file */
    int depth;
};

static bool is_within(const struct strings *paths, const char *path) {
    for (size_t i = 0; i < paths->count; i++)
        if (text_starts_with(path, paths->at[i]) && strchr("/", path[strlen(paths->at[i])]))
            return true;
    return false;
}

/* A name that no earlier file gave is batchsweep's own. */
static void leave_out(const struct copy *copy, const char *name) {
    if (is_within(copy->given, name))
        log_warning("%s: your own /%s is left out, since an earlier file has one of that name",
                    copy->path, name);
}

/* The values of an attribute or a dataset. */
struct values {
    hid_t type, space;
    size_t count;
    char *bytes;
};

/* Takes over both identifiers. `bytes` is NULL if there is too little memory. */
static struct values values_new(hid_t stored_type, hid_t space) {
    /* A copy is tied to no file, even if the type is a named one. */
    struct values values = {H5Tcopy(stored_type), space,
                            .count = (size_t)H5Sget_simple_extent_npoints(space)};
    values.bytes = calloc(values.count + 1, H5Tget_size(values.type));
    h5_close(stored_type);
    return values;
}

static void values_free(struct values *values) {
    if (values->bytes && values->count)
        H5Dvlen_reclaim(values->type, values->space, H5P_DEFAULT, values->bytes);
    free(values->bytes);
    h5_close(values->space);
    h5_close(values->type);
}

/* A reference is an address in its file, so it is made anew from its object's name. */
static void redirect_reference(const struct copy *copy, hid_t type, char *value) {
    H5R_type_t kind = H5Tequal(type, H5T_STD_REF_OBJ) > 0 ? H5R_OBJECT : H5R_DATASET_REGION;
    ssize_t length = H5Rget_name(copy->from, kind, value, NULL, 0);
    char *name = memory_new(length > 0 ? (size_t)length + 1 : 1, 1);
    hid_t region = kind == H5R_OBJECT || length <= 0 ? -1 : H5Rget_region(copy->from, kind, value);
    if (length <= 0 || H5Rget_name(copy->from, kind, value, name, (size_t)length + 1) < 0 ||
        H5Rcreate(value, copy->to, name, kind, region) < 0)
        memset(value, 0, H5Tget_size(type));
    h5_close(region);
    free(name);
}

/* Also those within other types, where dimension scales keep them. */
static void redirect(const struct copy *copy, hid_t type, char *value, size_t count) {
    if (H5Tdetect_class(type, H5T_REFERENCE) <= 0)
        return;
    H5T_class_t class = H5Tget_class(type);
    hid_t base = class == H5T_VLEN || class == H5T_ARRAY ? H5Tget_super(type) : -1;
    for (size_t size = H5Tget_size(type); count--; value += size) {
        hvl_t list;
        if (class == H5T_REFERENCE) {
            redirect_reference(copy, type, value);
        } else if (class == H5T_ARRAY) {
            redirect(copy, base, value, size / H5Tget_size(base));
        } else if (class == H5T_VLEN) {
            memcpy(&list, value, sizeof list);
            redirect(copy, base, list.p, list.len);
        }
        for (int i = 0; class == H5T_COMPOUND && i < H5Tget_nmembers(type); i++) {
            hid_t member = H5Tget_member_type(type, (unsigned)i);
            redirect(copy, member, value + H5Tget_member_offset(type, (unsigned)i), 1);
            h5_close(member);
        }
    }
    h5_close(base);
}

static herr_t copy_attribute(hid_t from, const char *name, const H5A_info_t *info, void *context) {
    (void)info;
    const struct object_pair *self = context;
    char *label = text_format("%s@%s", self->path, name);
    if (H5Aexists(self->to, name) > 0) {
        leave_out(self->copy, label);
        free(label);
        return 0;
    }
    strings_take(self->copy->given, label);
    hid_t old = H5Aopen(from, name, H5P_DEFAULT), creation = H5Aget_create_plist(old);
    struct values values = values_new(H5Aget_type(old), H5Aget_space(old));
    hid_t new = H5Acreate2(self->to, name, values.type, values.space, creation, H5P_DEFAULT);
    bool ok = values.bytes && new >= 0 && H5Aread(old, values.type, values.bytes) >= 0;
    if (ok)
        redirect(self->copy, values.type, values.bytes, values.count);
    ok = ok && H5Awrite(new, values.type, values.bytes) >= 0;
    values_free(&values);
    h5_close(new);
    h5_close(creation);
    h5_close(old);
    return ok ? 0 : -1;
}

static bool redirect_dataset(const struct copy *copy, hid_t from, hid_t to) {
    hid_t type = H5Dget_type(from);
    if (H5Tdetect_class(type, H5T_REFERENCE) <= 0) {
        h5_close(type);
        return true;
    }
    struct values values = values_new(type, H5Dget_space(from));
    bool ok = values.bytes &&
              H5Dread(from, values.type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.bytes) >= 0;
    if (ok)
        redirect(copy, values.type, values.bytes, values.count);
    ok = ok && H5Dwrite(to, values.type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.bytes) >= 0;
    values_free(&values);
    return ok;
}

static herr_t report(const struct copy *copy, const char *name) {
    error_record(copy->error, STATUS_CANNOT_WRITE,
                 "your own data at /%s cannot be copied to the new file; free some disk space, or "
                 "move that data elsewhere",
                 name);
    return -1;
}

/* Runs once all objects are there, since references may lead anywhere. */
static herr_t complete_object(hid_t root, const char *name, const H5L_info_t *link, void *context) {
    struct copy *copy = context;
    if (link && link->type != H5L_TYPE_HARD)
        return 0;
    hid_t from = H5Oopen(root, name, H5P_DEFAULT), to = H5Oopen(copy->to, name, H5P_DEFAULT);
    bool ok = to < 0 || /* within a group that was left out */
              (H5Aiterate2(from, H5_INDEX_NAME, H5_ITER_INC, NULL, copy_attribute,
                           &(struct object_pair){copy, link ? name : "", to, 0}) >= 0 &&
               (H5Iget_type(from) != H5I_DATASET || !is_within(&copy->added, name) ||
                redirect_dataset(copy, from, to)));
    h5_close(to);
    h5_close(from);
    return ok ? 0 : report(copy, link ? name : "");
}

static bool copy_link(hid_t root, const char *name, const H5L_info_t *link, hid_t to) {
    size_t size = link->u.val_size;
    char *value = memory_new(size + 1, 1);
    const char *file, *object;
    bool ok = H5Lget_val(root, name, value, size, H5P_DEFAULT) >= 0 &&
              (link->type == H5L_TYPE_SOFT
                   ? H5Lcreate_soft(value, to, name, H5P_DEFAULT, H5P_DEFAULT) >= 0
                   : H5Lunpack_elink_val(value, size, NULL, &file, &object) >= 0 &&
                         H5Lcreate_external(file, object, to, name, H5P_DEFAULT, H5P_DEFAULT) >= 0);
    free(value);
    return ok;
}

static bool copy_whole(hid_t from, const char *name, const H5L_info_t *link, hid_t to) {
    if (link->type != H5L_TYPE_HARD)
        return copy_link(from, name, link, to);
    hid_t options = H5Pcreate(H5P_OBJECT_COPY);
    H5Pset_copy_object(options, H5O_COPY_WITHOUT_ATTR_FLAG);
    bool ok = H5Ocopy(from, name, to, name, options, H5P_DEFAULT) >= 0;
    h5_close(options);
    return ok;
}

/* Negative for another kind of object, or a link to one elsewhere. */
static hid_t open_group(hid_t parent, const char *name) {
    H5L_info_t link;
    bool hard = H5Lget_info(parent, name, &link, H5P_DEFAULT) >= 0 && link.type == H5L_TYPE_HARD;
    return hard ? H5Gopen2(parent, name, H5P_DEFAULT) : -1;
}

/* Groups of one name are joined. */
static herr_t copy_member(hid_t group, const char *name, const H5L_info_t *link, void *context) {
    const struct object_pair *parent = context;
    struct copy *copy = parent->copy;
    char *path = text_format("%s%s%s", parent->path, *parent->path ? "/" : "", name);
    herr_t status = 0;
    if (H5Lexists(parent->to, name, H5P_DEFAULT) > 0) {
        hid_t from = open_group(group, name), to = open_group(parent->to, name);
        if (from >= 0 && to >= 0 && parent->depth < MAX_JOINED_DEPTH)
            status = H5Literate(from, H5_INDEX_NAME, H5_ITER_INC, NULL, copy_member,
                                &(struct object_pair){copy, path, to, parent->depth + 1});
        else
            leave_out(copy, path);
        h5_close(to);
        h5_close(from);
    } else {
        strings_add(&copy->added, path);
        strings_add(copy->given, path);
        status = copy_whole(group, name, link, parent->to) ? 0 : report(copy, path);
    }
    free(path);
    return status;
}

static bool copy_file(const char *path, hid_t to, struct strings *given, struct error *error) {
    struct copy copy = {path, h5_open(path, H5_READ_AFRESH), to, .given = given, .error = error};
    bool ok = H5Literate(copy.from, H5_INDEX_NAME, H5_ITER_INC, NULL, copy_member,
                         &(struct object_pair){&copy, "", to, 0}) >= 0 &&
              complete_object(copy.from, ".", NULL, &copy) >= 0 &&
              H5Lvisit(copy.from, H5_INDEX_NAME, H5_ITER_INC, complete_object, &copy) >= 0;
    if (!ok)
        report(&copy, "");
    strings_free(&copy.added);
    h5_close(copy.from);
    return ok || error_wrap(error, "%s", path);
}

bool h5_additions_copy(const struct strings *paths, hid_t to, struct error *error) {
    struct strings given = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < paths->count; i++)
        ok = copy_file(paths->at[i], to, &given, error);
    strings_free(&given);
    return ok;
}
