// The CUDA back ends of kernels/minibatch.h, which differ only in the tensor cores that they sweep
// on.
#pragma once

#include "kernels/minibatch.h"

namespace gk {

extern const gk_minibatch_kernel kMinibatchOnHopper;
extern const gk_minibatch_kernel kMinibatchAnywhere;

} // namespace gk
