// safetensors: the length of a JSON header in 8 bytes, the header, and the tensors end to end.
#include "table/members/members.h"

#include "common/memory.h"
#include "table/members/choice.h"
#include "table/members/safetensors_plugin.h"

#include <endian.h>
#include <inttypes.h>
#include <stdlib.h>

enum { LONGEST_HEADER = 100000000 }; // the format's own limit

typedef struct {
    gk_member_choice choice;
    uint64_t data_end; // of all the tensors
    gk_quoted type;
    gk_element_type element; // its kind is 0 if gk does not read the type
    uint64_t *shape;
    size_t axes;
    uint64_t start;
    uint64_t end;
} search;

static gk_element_type element_named(const char *name) {
    static const struct {
        const char *name;
        size_t size;
        char kind;
    } types[] = {{"F64", 8, 'f'}, {"F32", 4, 'f'}, {"F16", 2, 'f'}, {"BF16", 2, GK_BFLOAT_KIND},
                 {"I64", 8, 'i'}, {"I32", 4, 'i'}, {"I16", 2, 'i'}, {"I8", 1, 'i'},
                 {"U64", 8, 'u'}, {"U32", 4, 'u'}, {"U16", 2, 'u'}, {"U8", 1, 'u'},
                 {"BOOL", 1, 'b'}};
    for (size_t at = 0; at < sizeof types / sizeof *types; at++) {
        if (strcmp(name, types[at].name) == 0) {
            return (gk_element_type){types[at].size, types[at].kind, gk_is_big_endian()};
        }
    }
    return (gk_element_type){0};
}

static void visit(void *context, const gk_tensor *tensor) {
    search *found = context;
    found->data_end = tensor->end > found->data_end ? tensor->end : found->data_end;
    if (gk_offer_member(&found->choice, tensor->name, tensor->name_length)) {
        found->type = gk_quote(tensor->type);
        found->element = element_named(tensor->type);
        found->axes = tensor->axes;
        found->shape = gk_alloc(tensor->axes, sizeof *found->shape);
        for (size_t axis = 0; axis < tensor->axes; axis++) {
            found->shape[axis] = tensor->shape[axis];
        }
        found->start = tensor->start;
        found->end = tensor->end;
    }
}

// Returns the offset of the tensors.
static uint64_t read_header(gk_source *source, search *found) {
    uint64_t length = 0;
    if (gk_source_want(source, sizeof length)) {
        memcpy(&length, gk_source_bytes(source), sizeof length);
        length = le64toh(length);
    }
    if (length > LONGEST_HEADER) {
        gk_fail(GK_EXIT_DATA, "%s is not a safetensors file", source->name);
    }
    if (!gk_source_want(source, sizeof length + length)) {
        gk_fault_raise(&source->fault);
        gk_fail(GK_EXIT_DATA, "%s is cut off in its header", source->name);
    }
    const gk_safetensors *plugin =
        gk_plugin_for_file(GK_PLUGIN_SIMDJSON, "gk_safetensors_1", source->name);
    switch (plugin->list(gk_source_bytes(source) + sizeof length, length, visit, found)) {
    case GK_TENSORS_DAMAGED:
        gk_fail(GK_EXIT_DATA, "%s: the safetensors header is damaged", source->name);
    case GK_TENSORS_NO_MEMORY:
        gk_fail(GK_EXIT_DEVICE, "out of memory: cannot read the header of %s", source->name);
    case GK_TENSORS_LISTED:
        break;
    }
    return sizeof length + length;
}

gk_array gk_read_safetensors_header(gk_source *source, size_t width) {
    (void)width;
    search found = {.choice = gk_begin_choice(source, "a safetensors file")};
    uint64_t data_start = read_header(source, &found);
    gk_end_choice(&found.choice);
    uint64_t data_bytes = (uint64_t)source->opened.st_size - data_start;
    if (data_bytes != found.data_end) {
        gk_fail(GK_EXIT_DATA,
                "%s %s: it has %" PRIu64 " bytes of tensors, and its header gives %" PRIu64,
                source->name, data_bytes < found.data_end ? "is cut off" : "is too long",
                data_bytes, found.data_end);
    }
    if (!found.element.kind) {
        gk_fail(GK_EXIT_DATA, "%s: the type %s is not supported; convert it to F16 or F32",
                source->name, found.type.text);
    }
    gk_array array = gk_array_of_shape(source, found.element, found.shape, found.axes);
    free(found.shape);
    if (found.start > found.end ||
        found.end - found.start != array.rows * gk_array_row_bytes(&array)) {
        gk_fail(GK_EXIT_DATA, "%s: the header's shape, type and offsets disagree", source->name);
    }
    gk_source_narrow(source, data_start + found.start, found.end - found.start);
    return array;
}
