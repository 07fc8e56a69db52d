#pragma once

#include "traces/support/stored_numbers.hpp"

namespace opscope::runner {

/// The numbers measured for one piece of work, on this CPU, oneDNN and number of threads.
class MeasurementCache : public StoredNumbers {
 public:
  explicit MeasurementCache(const std::string& work);
};

}  // namespace opscope::runner
