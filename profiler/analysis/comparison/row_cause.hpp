#pragma once

#include "layouts/dataflow.hpp"

namespace opscope {

/// Something that changed in a row, apart from its time.
struct RowCause {
  enum class Kind : uint8_t {
    MovedOffOnednn,
    MovedOntoOnednn,
    Implementation,
    Layout,
    DataType,
    Fusion,
    CallCount,
    Reorders,
    CacheMisses
  };
  enum class Movement : uint8_t { New, Gone, Grew, Shrank };

  Kind kind{};
  // Of reorders.
  Movement movement{};
  Role role = Role::Unknown;
};

}  // namespace opscope
