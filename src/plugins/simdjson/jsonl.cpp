// Parses lines with simdjson's On-Demand interface, which alone lets us accept NaN and keep every
// digit of a long id. It checks only what it is asked for, so everything is walked.
#include "runtime/plugin.h"
#include "table/jsonl/jsonl_plugin.h"

#include <simdjson.h>

#include <charconv>
#include <cmath>
#include <vector>

namespace json = simdjson::ondemand;

struct gk_jsonl_parser {
    json::parser parser;
    json::value value; // of the member that is being visited
    std::vector<double> numbers;
    std::string padded;
};

namespace {

constexpr int MOST_DEPTH = 200;

std::string_view trimmed(std::string_view text) {
    return text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
}

// For what simdjson does not take as a number. A string is left unread.
gk_jsonl_kind take_other_scalar(std::string_view token, double *number) {
    *number = NAN;
    if (token == "true" || token == "false") {
        *number = token == "true" ? 1 : 0;
        return GK_JSONL_BOOLEAN;
    }
    if (token == "null" || token.starts_with('"')) {
        return token == "null" ? GK_JSONL_NULL : GK_JSONL_STRING;
    }
    const char *end = token.data() + token.size();
    auto parsed = std::from_chars(token.data(), end, *number);
    if (token.empty() || parsed.ptr != end) {
        throw simdjson::simdjson_error(simdjson::TAPE_ERROR);
    }
    if (parsed.ec == std::errc::result_out_of_range) {
        *number = INFINITY;
    }
    return GK_JSONL_NUMBER;
}

// Consumes any value, and adds the numbers in it.
// NOLINTNEXTLINE(misc-no-recursion): the depth is bounded
gk_jsonl_kind take(json::value &value, std::vector<double> &numbers, int depth) {
    if (depth > MOST_DEPTH) {
        throw simdjson::simdjson_error(simdjson::DEPTH_ERROR);
    }
    std::string_view token = value.raw_json_token();
    if (token.starts_with('{')) {
        for (json::field field : value.get_object()) {
            take(field.value(), numbers, depth + 1);
        }
        return GK_JSONL_OTHER;
    }
    double number = 0;
    if (!token.starts_with('[')) {
        gk_jsonl_kind kind = value.get_double().get(number) == simdjson::SUCCESS
                                 ? GK_JSONL_NUMBER
                                 : take_other_scalar(trimmed(token), &number);
        numbers.push_back(number);
        return kind;
    }
    bool is_numbers = true;
    for (json::value item : value.get_array()) {
        if (item.get_double().get(number) == simdjson::SUCCESS) {
            numbers.push_back(number);
        } else {
            is_numbers &= take(item, numbers, depth + 1) < GK_JSONL_STRING;
        }
    }
    return is_numbers ? GK_JSONL_NUMBERS : GK_JSONL_OTHER;
}

const char *visit_members(gk_jsonl_parser *self, json::document &document, gk_jsonl_visitor *visit,
                          void *context) {
    if (document.type() != json::json_type::object) {
        return "it does not begin with {";
    }
    for (json::field field : document.get_object()) {
        std::string_view key = field.unescaped_key();
        self->value = field.value();
        self->numbers.clear();
        std::string_view text = self->value.raw_json_token();
        gk_jsonl_kind kind = take(self->value, self->numbers, 0);
        if (kind == GK_JSONL_NUMBERS || kind == GK_JSONL_OTHER) {
            text = {text.data(), document.current_location().value()};
        }
        text = trimmed(text);
        gk_jsonl_member member = {key.data(),          key.size(),  kind,
                                  text.data(),         text.size(), self->numbers.data(),
                                  self->numbers.size()};
        if (!visit(context, &member)) {
            return nullptr;
        }
    }
    return document.current_location().error() ? nullptr : "something follows its closing }";
}

const char *problem_of(simdjson::error_code error) {
    switch (error) {
    case simdjson::UTF8_ERROR:
        return "it is not UTF-8";
    case simdjson::UNESCAPED_CHARS:
        return "a string holds a control character";
    case simdjson::UNCLOSED_STRING:
    case simdjson::INCOMPLETE_ARRAY_OR_OBJECT:
        return "it does not end with }, so it is cut off or goes on in the next line";
    case simdjson::DEPTH_ERROR:
        return "it nests more than 200 deep";
    case simdjson::MEMALLOC:
        return "there is no memory to parse it";
    default:
        return "it breaks JSON's grammar";
    }
}

const char *parse(gk_jsonl_parser *self, const char *line, size_t length, size_t readable,
                  gk_jsonl_visitor *visit, void *context) {
    try {
        if (readable < length + simdjson::SIMDJSON_PADDING) {
            readable = length + simdjson::SIMDJSON_PADDING;
            line = self->padded.assign(line, length).append(simdjson::SIMDJSON_PADDING, ' ').data();
        }
        json::document document = self->parser.iterate(line, length, readable);
        return visit_members(self, document, visit, context);
    } catch (const simdjson::simdjson_error &failure) {
        return problem_of(failure.error());
    } catch (const std::exception &) {
        return problem_of(simdjson::MEMALLOC);
    }
}

const char *unescape(gk_jsonl_parser *self, size_t *length) {
    std::string_view text;
    bool is_valid = self->value.get_string().get(text) == simdjson::SUCCESS;
    *length = text.size();
    return is_valid ? text.data() : nullptr;
}

gk_jsonl_parser *open_parser() {
    return new (std::nothrow) gk_jsonl_parser;
}

void close_parser(gk_jsonl_parser *self) {
    delete self;
}

} // namespace

extern "C" GK_PLUGIN_EXPORT const gk_jsonl gk_jsonl_1 = {open_parser, close_parser, parse,
                                                         unescape};
