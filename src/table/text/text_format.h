// Delimited text, as the table of formats sees it.
#ifndef GK_TABLE_TEXT_TEXT_FORMAT_H
#define GK_TABLE_TEXT_TEXT_FORMAT_H

#include "table/format_ops.h"

extern const gk_format_ops gk_text_ops;

#endif
