// Settles which class is positive, and applies a threshold to its probability.
#ifndef GK_CMD_EVAL_DECISION_H
#define GK_CMD_EVAL_DECISION_H

#include "cmd/eval/labelled.h"

typedef struct {
    const char *positive; // NULL where there are not two classes and nothing names one
    bool has_threshold;
    double threshold;
} gk_decision;

// Whether the predictions will come from a threshold, and so need the probabilities.
bool gk_has_threshold(const gk_eval_flags *flags, const gk_scorer *scorer);

// Call it after gk_labelled_read. Under a threshold it replaces the predictions. It is a usage
// error if that, or a gate, depends on a positive class that is not known. The name lasts as long
// as `labelled`.
gk_decision gk_decide(gk_labelled *labelled, const gk_eval_flags *flags);

#endif
