#include "model/positive.h"

#include "common/number.h"
#include "table/columns/strings/labels.h"

#include <string.h>

gk_class_names gk_class_names_of(const gk_model *model) {
    return (gk_class_names){(const char *const *)model->logistic.classes,
                            model->logistic.class_count};
}

size_t gk_find_class(gk_class_names classes, const char *name) {
    gk_label_index index = gk_label_index_of(classes.names, classes.count);
    size_t found = gk_label_index_find(&index, name, strlen(name));
    gk_label_index_release(&index);
    return found;
}

size_t gk_require_class(gk_class_names classes, const char *flag, const char *name) {
    size_t found = gk_find_class(classes, name);
    if (found != GK_NONE) {
        return found;
    }
    gk_name_list list = {0};
    for (size_t at = 0; at < classes.count; at++) {
        gk_name_list_add(&list, classes.names[at]);
    }
    gk_fail(GK_EXIT_USAGE, "%s: there is no class %s%s%s", flag, gk_quote(name).text,
            classes.count > 0 ? "; the classes are " : "",
            classes.count > 0 ? gk_name_list_finish(&list) : "");
}

static bool is_conventional_pair(const char *negative, const char *positive) {
    static const char *const pairs[][2] = {
        {"false", "true"}, {"f", "t"}, {"no", "yes"}, {"n", "y"}};
    for (size_t at = 0; at < sizeof pairs / sizeof *pairs; at++) {
        if (gk_names_alike(negative, pairs[at][0]) && gk_names_alike(positive, pairs[at][1])) {
            return true;
        }
    }
    double low = 0;
    double high = 0;
    return gk_parse_number(negative, strlen(negative), &low) &&
           gk_parse_number(positive, strlen(positive), &high) && low < high;
}

size_t gk_conventional_positive(gk_class_names classes) {
    for (size_t at = 0; classes.count == 2 && at < 2; at++) {
        if (is_conventional_pair(classes.names[!at], classes.names[at])) {
            return at;
        }
    }
    return GK_NONE;
}

void gk_fail_without_positive(gk_class_names classes, const char *what) {
    if (classes.count != 2) {
        gk_fail(GK_EXIT_USAGE,
                "%s is about one class, and there %s %zu; name it with --positive CLASS", what,
                classes.count == 1 ? "is only" : "are", classes.count);
    }
    gk_fail(GK_EXIT_USAGE,
            "%s depends on whether %s or %s is the positive class; name it with --positive CLASS",
            what, gk_quote(classes.names[0]).text, gk_quote(classes.names[1]).text);
}

void gk_set_decision(gk_model *model, gk_decision_flags flags) {
    gk_class_names classes = gk_class_names_of(model);
    if (classes.count != 2 && (flags.positive || flags.has_threshold)) {
        gk_fail(GK_EXIT_USAGE, "%s needs two classes, and the model has %zu",
                flags.has_threshold ? "--threshold" : "--positive", classes.count);
    }
    if (flags.positive) {
        size_t named = gk_require_class(classes, "--positive", flags.positive);
        if (flags.has_threshold || !model->logistic.has_threshold) {
            model->logistic.positive = classes.names[named];
        }
    }
    if (!flags.has_threshold) {
        return;
    }
    if (!model->logistic.positive) {
        size_t conventional = gk_conventional_positive(classes);
        if (conventional == GK_NONE) {
            gk_fail_without_positive(classes, "--threshold");
        }
        model->logistic.positive = classes.names[conventional];
    }
    model->logistic.has_threshold = true;
    model->logistic.threshold = flags.threshold;
}
