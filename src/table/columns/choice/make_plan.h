// Matches the options and the schema to a table's names.
#ifndef GK_TABLE_COLUMNS_CHOICE_MAKE_PLAN_H
#define GK_TABLE_COLUMNS_CHOICE_MAKE_PLAN_H

#include "table/columns/plan.h"

// `last_is_empty` says that the last column is only what a delimiter at the end of each line makes.
gk_plan gk_plan_make(const gk_read_options *options, const gk_names *names, bool last_is_empty);

#endif
