// The views that slices take, and that their gradients fill.
#pragma once

#include "step.h"

namespace graphkit {

// A size of -1 takes the rest.
Tensor sliced(Tensor x, const Sizes& begin, const Sizes& sizes);

// The step's inputs 1 to 3 are the bounds, and its attributes the masks: begin, end, ellipsis, new axis,
// shrink.
Tensor strided(const Step& s, Tensor x);

}  // namespace graphkit
