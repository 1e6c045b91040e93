// Which class is the positive one: the class that a threshold flags, and that precision and recall
// are about. Taking the wrong one passes a gate on the wrong rows, so it is never guessed in
// silence.
#ifndef GK_MODEL_POSITIVE_H
#define GK_MODEL_POSITIVE_H

#include "common/error.h"
#include "model/model.h"
#include "table/columns/names.h"

typedef struct {
    const char *const *names;
    size_t count;
} gk_class_names;

gk_class_names gk_class_names_of(const gk_model *model);

// GK_NONE if there is no such class.
size_t gk_find_class(gk_class_names classes, const char *name);

// The class that a flag's value names. It is a usage error if there is none.
size_t gk_require_class(gk_class_names classes, const char *flag, const char *name);

// The greater of two numbers, true beside false, or yes beside no. GK_NONE for any other classes.
size_t gk_conventional_positive(gk_class_names classes);

// The usage error for when `what`, such as "--threshold", depends on a class that is not known.
GK_NORETURN void gk_fail_without_positive(gk_class_names classes, const char *what);

// What --positive and --threshold say.
typedef struct {
    const char *positive; // NULL if not given
    bool has_threshold;
    double threshold;
} gk_decision_flags;

// Puts them in a classifier, in place of what it has. A threshold always gets a positive class, and
// the model's own threshold keeps the class that it was chosen for.
void gk_set_decision(gk_model *model, gk_decision_flags flags);

#endif
