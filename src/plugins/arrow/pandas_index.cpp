// pandas says in a file's metadata, as JSON, which columns are its index. An index of evenly spaced
// integers is not stored at all, but only described there as a range.
#include "plugins/arrow/files.h"

#include <arrow/array.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/json/parser.h>
#include <arrow/util/key_value_metadata.h>

namespace gk {
namespace {

// The text of the string or the object that begins there. Of anything else it gives one character.
std::string value_at(const std::string &json, size_t first) {
    size_t end = first;
    bool is_in_string = false;
    for (int depth = 0; end < json.size() && (end == first || is_in_string || depth > 0); end++) {
        if (json[end] == '"') {
            is_in_string = !is_in_string;
        } else if (is_in_string) {
            end += json[end] == '\\';
        } else {
            depth += (json[end] == '{') - (json[end] == '}');
        }
    }
    return json.substr(first, end - first);
}

// The entries under "index_columns", or null unless they have this type. Only this bare parser
// keeps to our pool. It leaves each string and number as text in a dictionary.
std::shared_ptr<arrow::Array> index_entries(const std::string &json,
                                            const std::shared_ptr<arrow::DataType> &type) {
    auto options = arrow::json::ParseOptions::Defaults();
    options.explicit_schema = arrow::schema({arrow::field("index_columns", arrow::list(type))});
    options.unexpected_field_behavior = arrow::json::UnexpectedFieldBehavior::Ignore;
    std::unique_ptr<arrow::json::BlockParser> parser;
    check(arrow::json::BlockParser::Make(pool(), options, &parser));
    std::shared_ptr<arrow::Array> parsed;
    if (!parser->Parse(std::make_shared<arrow::Buffer>(json)).ok() ||
        !parser->Finish(&parsed).ok()) {
        return nullptr;
    }
    return static_cast<const arrow::ListArray &>(
               *static_cast<const arrow::StructArray &>(*parsed).field(0))
        .values();
}

std::string text_at(const arrow::Array &parsed, int64_t at) {
    const auto &codes = static_cast<const arrow::DictionaryArray &>(parsed);
    const auto &texts = static_cast<const arrow::StringArray &>(*codes.dictionary());
    return codes.IsNull(at) ? "" : texts.GetString(codes.GetValueIndex(at));
}

struct Range {
    std::string name;
    int64_t start;
    int64_t step;
};

// A range without a name only counts the rows. One of another length was left by a program that
// changed the rows, and pandas passes over it too.
std::optional<Range> named_range(const std::string &json, size_t rows) {
    auto entries_named_by = [&](const std::shared_ptr<arrow::DataType> &name) {
        auto integer = arrow::int64();
        return index_entries(
            json, arrow::struct_(
                      {{"name", name}, {"start", integer}, {"stop", integer}, {"step", integer}}));
    };
    auto entries = entries_named_by(arrow::utf8());
    entries = entries ? entries : entries_named_by(arrow::int64()); // the table had no header
    if (!entries || entries->length() != 1) {
        return std::nullopt;
    }
    auto part = [&](int at) {
        return text_at(*static_cast<const arrow::StructArray &>(*entries).field(at), 0);
    };
    auto number = [&](int at) {
        return strtoll(part(at).c_str(), nullptr, 10);
    };
    Range range = {part(0), number(1), number(3)};
    __int128 span = __int128{number(2)} - range.start + range.step + (range.step > 0 ? -1 : 1);
    bool fits = range.step != 0 && span / range.step == rows;
    return fits && !range.name.empty() ? std::optional(range) : std::nullopt;
}

// What pandas would have written had it stored the range as a column.
std::string as_if_stored(std::string json, const Range &range) {
    const std::string key = R"("name")";
    size_t name = json.find(key, json.find(R"("index_columns")"));
    size_t first = json.find_first_not_of(": ", name + key.size());
    std::string quoted = json.at(first) == '"' ? value_at(json, first) : '"' + range.name + '"';
    size_t start = json.rfind('{', name);
    json.replace(start, value_at(json, start).size(), quoted);
    return json.insert(
        json.find('[', json.find(R"("columns":)")) + 1,
        R"({"name": )" + quoted + R"(, "field_name": )" + quoted +
            R"(, "pandas_type": "int64", "numpy_type": "int64", "metadata": null},)");
}

// A file with its range as one more column.
class FileWithRange final : public gk_arrow_file {
  public:
    FileWithRange(std::unique_ptr<gk_arrow_file> stored, Range range, const std::string &json)
        : stored_(std::move(stored)), range_(std::move(range)) {
        auto metadata = stored_->schema->metadata()->Copy();
        check(metadata->Set("pandas", as_if_stored(json, range_)));
        arrow::FieldVector fields = stored_->schema->fields();
        fields.push_back(arrow::field(range_.name, arrow::int64()));
        set_schema(arrow::schema(fields, metadata));
        columns.back().is_index = true;
        rows = stored_->rows;
    }

    gk_arrow_list_shape measure_list(size_t column) override {
        return stored_->measure_list(column);
    }

    arrow::ArrayVector first_values(size_t column, size_t count) override {
        return columns[column].is_index ? values(0, std::min(count, rows))->chunks()
                                        : stored_->first_values(column, count);
    }

    size_t narrow(size_t piece, size_t pieces) override {
        next_row_ = stored_->narrow(piece, pieces);
        rows = stored_->rows;
        return next_row_;
    }

    Batch next_batch(size_t max_rows, size_t max_bytes) override {
        std::copy_n(wanted.begin(), stored_->wanted.size(), stored_->wanted.begin());
        Batch batch = stored_->next_batch(max_rows, max_bytes);
        if (!batch) {
            return nullptr;
        }
        batch->arrays.resize(stored_->columns.size());
        // Only Parquet knows a batch's rows before it is fetched.
        while (!stored_->footer && batch->size.parts > 0) {
            batch->fetch(--batch->size.parts);
        }
        batch->arrays.push_back(next_values(batch->size.rows));
        return batch;
    }

    std::optional<arrow::ChunkedArrayVector> next_whole_rows() override {
        auto arrays = stored_->next_whole_rows();
        if (arrays) {
            arrays->push_back(next_values(static_cast<size_t>(arrays->front()->length())));
        }
        return arrays;
    }

  private:
    std::shared_ptr<arrow::ChunkedArray> values(size_t first, size_t count) const {
        arrow::Int64Builder builder(pool());
        check(builder.Reserve(static_cast<int64_t>(count)));
        for (size_t row = first; row < first + count; row++) { // unsigned, so that it may wrap
            builder.UnsafeAppend(static_cast<int64_t>(static_cast<size_t>(range_.start) +
                                                      row * static_cast<size_t>(range_.step)));
        }
        return std::make_shared<arrow::ChunkedArray>(value_of(builder.Finish()));
    }

    std::shared_ptr<arrow::ChunkedArray> next_values(size_t count) {
        return values(std::exchange(next_row_, next_row_ + count), count);
    }

    std::unique_ptr<gk_arrow_file> stored_;
    Range range_;
    size_t next_row_ = 0;
};

} // namespace

std::unique_ptr<gk_arrow_file> with_pandas_index(std::unique_ptr<gk_arrow_file> file) {
    const auto &metadata = file->schema->metadata();
    if (!metadata || !metadata->Contains("pandas") || file->columns.empty()) {
        return file;
    }
    // Arrow's parser crashes on a null that is outside any object.
    std::string json = value_at(value_of(metadata->Get("pandas")), 0);
    if (auto names = index_entries(json, arrow::utf8())) {
        for (int64_t at = 0; at < names->length(); at++) {
            for (int field : file->schema->GetAllFieldIndices(text_at(*names, at))) {
                gk_arrow_column &column = file->columns[field];
                column.is_index = column.kind != GK_ARROW_OTHER && !column.is_list;
            }
        }
        return file;
    }
    auto range = named_range(json, file->rows);
    if (!range || !file->schema->GetAllFieldIndices(range->name).empty()) {
        return file;
    }
    return std::make_unique<FileWithRange>(std::move(file), *range, json);
}

} // namespace gk
