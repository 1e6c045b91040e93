#include "plugins/arrow/cells.h"

#include <arrow/array.h>
#include <arrow/chunked_array.h>
#include <arrow/extension_type.h>
#include <arrow/scalar.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>

namespace gk {
namespace {

using arrow::Array;
using arrow::DataType;
using arrow::Type;

struct Half {
    uint16_t bits;

    // Moved into float32's fields, the value is too small by the difference of their biases.
    explicit operator float() const {
        uint32_t word = (bits & 0x8000U) << 16 | (bits & 0x7FFFU) << 13 |
                        ((bits & 0x7C00U) == 0x7C00U ? 0x7F800000U : 0);
        return std::bit_cast<float>(word) * 0x1p112F;
    }
    explicit operator double() const {
        return static_cast<float>(*this);
    }
};

// Adding one to an exponent of all ones carries into the sign bit. Compilers make vector code of
// this, as they do not of std::isfinite.
uint16_t overflow_of(Half value) {
    return (value.bits & 0x7C00U) + 0x0400U;
}
uint32_t overflow_of(float value) {
    return (std::bit_cast<uint32_t>(value) & 0x7F800000U) + 0x00800000U;
}
uint64_t overflow_of(double value) {
    return (std::bit_cast<uint64_t>(value) & 0x7FFULL << 52) + (1ULL << 52);
}
template <std::integral Integer>
uint8_t overflow_of(Integer /*value*/) {
    return 0;
}

// Returns whether everything that it stored is finite. An IPC file need not align its buffers.
template <typename From, typename To>
bool copy_rows(const void *from, size_t rows, size_t length, char *to, size_t row_bytes) {
    constexpr size_t lanes = 32;
    if (row_bytes == length * sizeof(To)) {
        length *= rows;
        rows = 1;
    }
    decltype(overflow_of(To{})) overflow = 0;
    const char *bytes = static_cast<const char *>(from);
    auto convert = [&overflow](const char *stored) {
        From value;
        memcpy(&value, stored, sizeof value);
        overflow |= overflow_of(static_cast<To>(value));
        return static_cast<To>(value);
    };
    for (size_t row = 0; row < rows; row++, bytes += length * sizeof(From)) {
        To *into = reinterpret_cast<To *>(to + row * row_bytes);
        size_t at = 0;
        for (; at + lanes <= length; at += lanes) {
            To converted[lanes];
            for (size_t lane = 0; lane < lanes; lane++) {
                converted[lane] = convert(bytes + (at + lane) * sizeof(From));
            }
            memcpy(into + at, converted, sizeof converted);
        }
        for (; at < length; at++) {
            into[at] = convert(bytes + at * sizeof(From));
        }
    }
    return overflow >> (8 * sizeof overflow - 1) == 0;
}

// Calls `visit` with a zero of the element's C++ type.
template <typename Visit>
auto with_type(gk_arrow_element element, Visit visit) {
    bool is_signed = element.kind == 'i';
    switch (element.size) {
    case 1:
        return is_signed ? visit(int8_t{}) : visit(uint8_t{});
    case 2:
        return element.kind == 'f' ? visit(Half{})
               : is_signed         ? visit(int16_t{})
                                   : visit(uint16_t{});
    case 4:
        return element.kind == 'f' ? visit(float{})
               : is_signed         ? visit(int32_t{})
                                   : visit(uint32_t{});
    default:
        return element.kind == 'f' ? visit(double{})
               : is_signed         ? visit(int64_t{})
                                   : visit(uint64_t{});
    }
}

// The type of the values, without any dictionary or extension around it.
const DataType &plain(const DataType &outer) {
    const DataType *type = &outer;
    while (type->id() == Type::EXTENSION || type->id() == Type::DICTIONARY) {
        type = type->id() == Type::EXTENSION
                   ? static_cast<const arrow::ExtensionType *>(type)->storage_type().get()
                   : static_cast<const arrow::DictionaryType *>(type)->value_type().get();
    }
    return *type;
}

// Of kind 0 for anything but a number. A column of nothing but nulls has no type, and passes.
gk_arrow_element element_of(const DataType &type) {
    Type::type id = type.id();
    if (arrow::is_integer(id) || arrow::is_floating(id)) {
        char kind = arrow::is_floating(id) ? 'f' : arrow::is_signed_integer(id) ? 'i' : 'u';
        return {kind, static_cast<size_t>(type.byte_width())};
    }
    if (id == Type::BOOL || id == Type::NA) {
        return {'b', 1};
    }
    return {arrow::is_decimal(id) ? 'f' : '\0', sizeof(double)};
}

bool holds_lists(Type::type id) {
    return id != Type::MAP && (arrow::is_list(id) || arrow::is_list_view(id));
}

// One value, found through any dictionary or extension. `array` is null where the value is.
struct Cell {
    const Array *array;
    int64_t index;

    Cell(const Array &outer, int64_t at) : array(&outer), index(at) {
        while (array && (array->type_id() == Type::EXTENSION ||
                         array->type_id() == Type::DICTIONARY || array->IsNull(index))) {
            if (array->type_id() == Type::EXTENSION) {
                array = static_cast<const arrow::ExtensionArray *>(array)->storage().get();
            } else if (array->IsNull(index)) {
                array = nullptr;
            } else {
                const auto *codes = static_cast<const arrow::DictionaryArray *>(array);
                index = codes->GetValueIndex(index);
                array = codes->dictionary().get();
            }
        }
    }

    template <typename Typed>
    const Typed &as() const {
        return *static_cast<const Typed *>(array);
    }
};

const uint8_t *fixed_width_value(const Array &array, int64_t index) {
    return array.data()->buffers[1]->data() + (array.offset() + index) * array.type()->byte_width();
}

std::string decimal_text(Cell cell) {
    switch (cell.array->type_id()) {
    case Type::DECIMAL32:
        return cell.as<arrow::Decimal32Array>().FormatValue(cell.index);
    case Type::DECIMAL64:
        return cell.as<arrow::Decimal64Array>().FormatValue(cell.index);
    case Type::DECIMAL128:
        return cell.as<arrow::Decimal128Array>().FormatValue(cell.index);
    default:
        return cell.as<arrow::Decimal256Array>().FormatValue(cell.index);
    }
}

// Going through the digits rounds correctly, so a decimal reads as it would from CSV.
void load_number(Cell cell, char *into) {
    Type::type id = cell.array->type_id();
    if (id == Type::BOOL) {
        *into = static_cast<char>(cell.as<arrow::BooleanArray>().Value(cell.index));
    } else if (arrow::is_decimal(id)) {
        std::string text = decimal_text(cell);
        double value = INFINITY;
        std::from_chars(text.data(), text.data() + text.size(), value);
        memcpy(into, &value, sizeof value);
    } else {
        memcpy(into, fixed_width_value(*cell.array, cell.index), cell.array->type()->byte_width());
    }
}

// Stores `rows` whole rows, whose values lie one after another in the array from `start`.
void put_rows(const Array &values, int64_t start, size_t row, size_t rows, NumberSink &sink) {
    size_t count = rows * sink.length();
    bool is_plain = arrow::is_integer(values.type_id()) || arrow::is_floating(values.type_id());
    if (is_plain) {
        sink.put(row, rows, fixed_width_value(values, start));
    } else {
        std::vector<char> loaded(count * sink.element_size());
        for (size_t at = 0; at < count; at++) {
            if (Cell cell(values, start + static_cast<int64_t>(at)); cell.array) {
                load_number(cell, &loaded[at * sink.element_size()]);
            }
        }
        sink.put(row, rows, loaded.data());
    }
    bool may_have_nulls = !is_plain || values.null_count() > 0;
    for (size_t at = 0; may_have_nulls && at < count; at++) {
        if (!Cell(values, start + static_cast<int64_t>(at)).array) {
            sink.put_null(row + at / sink.length(), at % sink.length());
        }
    }
}

struct List {
    const Array *values;
    int64_t start;
    size_t length;
};

template <typename Lists>
List list_in(Cell cell) {
    const Lists &lists = cell.as<Lists>();
    return {lists.values().get(), lists.value_offset(cell.index),
            static_cast<size_t>(lists.value_length(cell.index))};
}

List list_at(Cell cell) {
    switch (cell.array->type_id()) {
    case Type::LIST:
        return list_in<arrow::ListArray>(cell);
    case Type::LARGE_LIST:
        return list_in<arrow::LargeListArray>(cell);
    case Type::LIST_VIEW:
        return list_in<arrow::ListViewArray>(cell);
    case Type::LARGE_LIST_VIEW:
        return list_in<arrow::LargeListViewArray>(cell);
    default:
        return list_in<arrow::FixedSizeListArray>(cell);
    }
}

void put_lists(const Array &lists, int64_t start, size_t row, size_t rows, NumberSink &sink) {
    for (size_t end = row + rows; row < end; row++, start++) {
        Cell cell(lists, start);
        if (!cell.array) {
            sink.put_null_row(row);
            continue;
        }
        List list = list_at(cell);
        if (list.length != sink.length()) {
            throw RaggedList{row, list.length};
        }
        put_rows(*list.values, list.start, row, 1, sink);
    }
}

// Calls visit(chunk, start in it, rows so far, count) for each chunk's part of the range.
template <typename Visit>
void for_chunks(const arrow::ChunkedArray &column, size_t first, size_t count, Visit visit) {
    size_t done = 0;
    for (const auto &chunk : column.chunks()) {
        auto length = static_cast<size_t>(chunk->length());
        if (done < count && first < length) {
            size_t taken = std::min(length - first, count - done);
            visit(*chunk, static_cast<int64_t>(first), done, taken);
            done += taken;
        }
        first -= std::min(first, length);
    }
}

// A whole number has all its digits, as a label that was stored as 1e6 should. False for NaN.
template <typename Number>
bool spell_number(Number value, std::string &text) {
    if constexpr (std::is_same_v<Number, Half>) {
        return spell_number(static_cast<float>(value), text);
    } else {
        char digits[32];
        auto wide = static_cast<double>(value);
        bool is_whole = std::abs(wide) < 0x1p53 && wide == std::trunc(wide);
        text.assign(digits,
                    is_whole
                        ? std::to_chars(digits, std::end(digits), static_cast<int64_t>(wide)).ptr
                        : std::to_chars(digits, std::end(digits), value).ptr);
        return !std::isnan(wide);
    }
}

// Old writers store strings as binary. Anything else, such as a digest, is spelled in hexadecimal.
std::string_view spell_bytes(std::string_view bytes, bool is_uuid, std::string &text) {
    if (!is_uuid &&
        std::all_of(bytes.begin(), bytes.end(), [](char c) { return c >= ' ' && c <= '~'; })) {
        return bytes;
    }
    text.clear();
    for (size_t at = 0; at < bytes.size(); at++) {
        text += is_uuid && at >= 4 && at <= 10 && at % 2 == 0 ? "-" : "";
        text += "0123456789abcdef"[static_cast<uint8_t>(bytes[at]) >> 4];
        text += "0123456789abcdef"[bytes[at] & 0xF];
    }
    return text;
}

// The result may lie in `text`. It is nullopt for NaN.
std::optional<std::string_view> spell(Cell cell, bool is_uuid, std::string &text) {
    Type::type id = cell.array->type_id();
    switch (id) {
    case Type::STRING:
        return cell.as<arrow::StringArray>().GetView(cell.index);
    case Type::LARGE_STRING:
        return cell.as<arrow::LargeStringArray>().GetView(cell.index);
    case Type::STRING_VIEW:
        return cell.as<arrow::StringViewArray>().GetView(cell.index);
    case Type::BINARY:
        return spell_bytes(cell.as<arrow::BinaryArray>().GetView(cell.index), false, text);
    case Type::LARGE_BINARY:
        return spell_bytes(cell.as<arrow::LargeBinaryArray>().GetView(cell.index), false, text);
    case Type::BINARY_VIEW:
        return spell_bytes(cell.as<arrow::BinaryViewArray>().GetView(cell.index), false, text);
    case Type::FIXED_SIZE_BINARY:
        return spell_bytes(cell.as<arrow::FixedSizeBinaryArray>().GetView(cell.index), is_uuid,
                           text);
    case Type::BOOL:
        return cell.as<arrow::BooleanArray>().Value(cell.index) ? "true" : "false";
    default:
        break;
    }
    if (!arrow::is_integer(id) && !arrow::is_floating(id)) {
        return text = arrow::is_decimal(id)
                          ? decimal_text(cell)
                          : value_of(cell.array->GetScalar(cell.index))->ToString();
    }
    bool is_number = with_type(element_of(*cell.array->type()), [&](auto value) {
        memcpy(&value, fixed_width_value(*cell.array, cell.index), sizeof value);
        return spell_number(value, text);
    });
    return is_number ? std::optional<std::string_view>(text) : std::nullopt;
}

} // namespace

void classify(const DataType &type, gk_arrow_column *column) {
    const DataType &values = plain(type);
    Type::type id = values.id();
    column->element = element_of(holds_lists(id) ? plain(*values.field(0)->type()) : values);
    column->is_list = holds_lists(id) && column->element.kind;
    bool is_text = arrow::is_binary_like(id) || arrow::is_large_binary_like(id) ||
                   arrow::is_binary_view_like(id) || id == Type::FIXED_SIZE_BINARY ||
                   arrow::is_temporal(id) || id == Type::DURATION;
    column->kind = column->element.kind ? GK_ARROW_NUMBER
                   : is_text            ? GK_ARROW_TEXT
                                        : GK_ARROW_OTHER;
}

NumberSink::NumberSink(gk_arrow_element element, gk_arrow_target *target)
    : element_(element), target_(target), copy_(with_type(element, [&](auto value) -> Copy {
          using From = decltype(value);
          return target->conversion == GK_ARROW_AS_STORED  ? copy_rows<From, From>
                 : target->conversion == GK_ARROW_AS_FLOAT ? copy_rows<From, float>
                                                           : copy_rows<From, double>;
      })) {}

void NumberSink::put(size_t row, size_t rows, const void *values) {
    char *to = static_cast<char *>(target_->values) + row * target_->row_bytes;
    if (!copy_(values, rows, target_->length, to, target_->row_bytes)) {
        target_->is_irregular = true;
    }
}

// A float of any size whose bits are all ones is a NaN.
void NumberSink::put_null(size_t row, size_t item) {
    bool as_stored = target_->conversion == GK_ARROW_AS_STORED;
    size_t size = as_stored                                  ? element_.size
                  : target_->conversion == GK_ARROW_AS_FLOAT ? sizeof(float)
                                                             : sizeof(double);
    memset(static_cast<char *>(target_->values) + row * target_->row_bytes + item * size,
           as_stored && element_.kind != 'f' ? 0 : 0xFF, size);
    target_->is_irregular = true;
}

void NumberSink::put_null_row(size_t row) {
    for (size_t item = 0; item < length(); item++) {
        put_null(row, item);
    }
}

void read_numbers(const arrow::ChunkedArray &column, size_t first, size_t count, NumberSink &sink) {
    auto *put = holds_lists(plain(*column.type()).id()) ? put_lists : put_rows;
    for_chunks(column, first, count,
               [&](const Array &chunk, int64_t start, size_t row, size_t rows) {
                   put(chunk, start, row, rows, sink);
               });
}

void read_texts(const arrow::ChunkedArray &column, size_t first, size_t count,
                gk_arrow_text_sink *sink, void *context) {
    const DataType &type = *column.type();
    bool is_uuid = type.id() == Type::EXTENSION &&
                   static_cast<const arrow::ExtensionType &>(type).extension_name() == "arrow.uuid";
    std::string room;
    for_chunks(column, first, count, [&](const Array &chunk, int64_t start, size_t, size_t rows) {
        for (size_t row = 0; row < rows; row++) {
            Cell cell(chunk, start + static_cast<int64_t>(row));
            auto text = cell.array ? spell(cell, is_uuid, room) : std::nullopt;
            sink(context,
                 !text           ? nullptr
                 : text->empty() ? ""
                                 : text->data(),
                 text ? text->size() : 0);
        }
    });
}

size_t first_list_length(const Array &lists) {
    for (int64_t row = 0; row < lists.length(); row++) {
        if (Cell cell(lists, row); cell.array && list_at(cell).length > 0) {
            return list_at(cell).length;
        }
    }
    return 0;
}

} // namespace gk
