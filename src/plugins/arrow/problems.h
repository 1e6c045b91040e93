// Arrow reports failure by status and Parquet by exception. Inside the plugin both are exceptions,
// which `guarded` turns into a gk_arrow_problem.
#ifndef GK_PLUGINS_ARROW_PROBLEMS_H
#define GK_PLUGINS_ARROW_PROBLEMS_H

#include "plugins/arrow/pool.h"
#include "table/arrow/arrow_plugin.h"

#include <arrow/result.h>
#include <parquet/exception.h>

#include <cstdio>
#include <new>
#include <stdexcept>

namespace gk {

struct RaggedList {
    size_t row;
    size_t length;
};

inline void check(const arrow::Status &status) {
    if (status.IsOutOfMemory()) {
        throw std::bad_alloc();
    }
    if (!status.ok()) {
        throw std::runtime_error(status.message());
    }
}

template <typename T>
T value_of(arrow::Result<T> result) {
    check(result.status());
    return std::move(result).ValueUnsafe();
}

inline void require(bool holds, const char *otherwise) {
    if (!holds) {
        throw std::runtime_error(otherwise);
    }
}

template <typename Work>
bool guarded(gk_arrow_problem *problem, Work work) noexcept {
    auto say = [&](const char *text) {
        snprintf(problem->text, sizeof problem->text, "%s", text);
    };
    try {
        work();
        return true;
    } catch (const RaggedList &ragged) {
        *problem = {"a ragged list", false, 0, true, ragged.row, ragged.length};
    } catch (const std::bad_alloc &) {
        problem->is_out_of_memory = true;
        say("out of memory");
    } catch (const parquet::ParquetStatusException &failure) {
        say(failure.status().message().c_str());
    } catch (const std::exception &failure) {
        say(*failure.what() ? failure.what() : "no reason was given");
    }
    problem->refused_bytes = take_refused_bytes();
    problem->is_out_of_memory |= problem->refused_bytes > 0;
    return false;
}

} // namespace gk

#endif
