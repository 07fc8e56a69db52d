#include "profiler/analysis/common/profile.hpp"

#include "traces/frameworks/frameworks.hpp"

namespace opscope {

Trace Profile::classified(Trace source) {
  classify_ops(source);
  return source;
}

}  // namespace opscope
