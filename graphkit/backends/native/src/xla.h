// The one handler through which XLA calls every kernel.
#pragma once

namespace graphkit {

void* xla_handler();

}  // namespace graphkit
