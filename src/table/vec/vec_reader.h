// Word vectors as word2vec, fastText and GloVe write them: a line for each word, with its numbers
// after it. The first line may give the numbers of words and of dimensions.
#ifndef GK_TABLE_VEC_VEC_READER_H
#define GK_TABLE_VEC_VEC_READER_H

#include "table/format_ops.h"

extern const gk_format_ops gk_vec_ops;

#endif
