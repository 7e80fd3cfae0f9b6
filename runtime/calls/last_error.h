// The last error, where it has to do with a kernel's failure.
#pragma once

#include "runtime/process/deliver.h"

namespace culprit::runtime {

/// For a read that the program wrote in order to check. `status` is what the read has found so far, and `is_real` says that
/// cudart itself gave it. Returns the code of a failure that no check could deliver, if `status` leaves room for it.
cudaError_t deliver_at_last_error(thread_state& thread, const culprit_cudart& cudart, const check_point& at,
                                  cudaError_t status, bool is_real, bool clears);

} // namespace culprit::runtime
