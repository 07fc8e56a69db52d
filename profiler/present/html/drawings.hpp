#pragma once

// The data of the page's drawings.

#include "profiler/present/html/page_json.hpp"
#include "profiler/present/layout_picture.hpp"

namespace opscope::present {

/// One for each notable excerpt of the run. Throws if there are no events.
Json timelines_json(const Profile& profile, const Conversions& conversions);
/// Null without stacks. Each frame is its parent's place, its ink, its name and its time.
Json flame_json(const Profile& profile, const Selection& selection);
Json picture_json(const LayoutPicture& picture);

}  // namespace opscope::present
