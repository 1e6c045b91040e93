// What libgk-simdjson.so exports for safetensors: the entries of a file's JSON header.
#ifndef GK_TABLE_MEMBERS_SAFETENSORS_PLUGIN_H
#define GK_TABLE_MEMBERS_SAFETENSORS_PLUGIN_H

#include "runtime/plugin.h"

#include <stddef.h>
#include <stdint.h>

GK_BEGIN_C

// Its pointers last only for the call that it is passed to.
typedef struct {
    const char *name;
    size_t name_length;
    const char *type;
    const uint64_t *shape;
    size_t axes;
    uint64_t start; // counted from the end of the header
    uint64_t end;
} gk_tensor;

typedef void gk_tensor_visitor(void *context, const gk_tensor *tensor);

typedef enum { GK_TENSORS_LISTED, GK_TENSORS_DAMAGED, GK_TENSORS_NO_MEMORY } gk_tensors_status;

typedef struct {
    gk_tensors_status (*list)(const char *header, size_t length, gk_tensor_visitor *visit,
                              void *context);
} gk_safetensors;

extern GK_PLUGIN_EXPORT const gk_safetensors gk_safetensors_1;

GK_END_C

#endif
