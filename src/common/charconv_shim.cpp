#include "common/charconv_shim.h"

#include <charconv>
#include <cstdlib>
#include <string>

static std::chars_format notation(bool with_exponent) {
    return with_exponent ? std::chars_format::scientific : std::chars_format::fixed;
}

// from_chars does not say whether it overflowed or underflowed. gk never sets a locale. Inlined,
// the string would cost every call a stack frame.
[[gnu::noinline]] static double out_of_range_value(const char *text, const char *end) {
    return std::strtod(std::string(text, end).c_str(), nullptr);
}

const char *gk_from_chars(const char *text, const char *end, double *value) {
    auto [stop, error] = std::from_chars(text, end, *value);
    if (error == std::errc::result_out_of_range) {
        *value = out_of_range_value(text, stop);
    }
    return stop;
}

char *gk_to_chars_digits(char *text, char *end, double value, int digits) {
    return std::to_chars(text, end, value, std::chars_format::general, digits).ptr;
}

char *gk_to_chars_shortest(char *text, char *end, double value, bool with_exponent) {
    return std::to_chars(text, end, value, notation(with_exponent)).ptr;
}

char *gk_to_chars_shortest_float(char *text, char *end, float value, bool with_exponent) {
    return std::to_chars(text, end, value, notation(with_exponent)).ptr;
}
