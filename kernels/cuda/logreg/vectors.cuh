// Vectors of parameters on the card.
#pragma once

#include "kernels/vectors.h"

namespace gk {

extern const gk_vector_ops kCardVectors;

} // namespace gk
