#include "table/members/safetensors_plugin.h"

#include <simdjson.h>

#include <vector>

namespace {

std::vector<uint64_t> integers(simdjson::dom::array array) {
    std::vector<uint64_t> values;
    for (const simdjson::dom::element value : array) {
        values.push_back(value.get_uint64());
    }
    return values;
}

gk_tensors_status list(const char *header, size_t length, gk_tensor_visitor *visit, void *context) {
    try {
        simdjson::dom::parser parser;
        const simdjson::dom::object entries = parser.parse(header, length);
        for (const auto [name, entry] : entries) {
            if (name == "__metadata__") {
                continue;
            }
            const auto shape = integers(entry["shape"]);
            const auto offsets = integers(entry["data_offsets"]);
            if (offsets.size() != 2) {
                return GK_TENSORS_DAMAGED;
            }
            const gk_tensor tensor = {name.data(),  name.size(),  entry["dtype"].get_c_str(),
                                      shape.data(), shape.size(), offsets[0],
                                      offsets[1]};
            visit(context, &tensor);
        }
        return GK_TENSORS_LISTED;
    } catch (const simdjson::simdjson_error &error) {
        return error.error() == simdjson::MEMALLOC ? GK_TENSORS_NO_MEMORY : GK_TENSORS_DAMAGED;
    } catch (const std::bad_alloc &) {
        return GK_TENSORS_NO_MEMORY;
    }
}

} // namespace

const gk_safetensors gk_safetensors_1 = {list};
