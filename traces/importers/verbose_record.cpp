#include "traces/importers/verbose_record.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "traces/support/text.hpp"

namespace opscope {
namespace {

constexpr size_t kMostPendingRefusals = 512;
constexpr double kLongestTimeMs = 1e9;
constexpr size_t kLongestTimeText = 32;

std::string_view take_field(std::string_view& text) {
  const size_t comma = text.find(',');
  const std::string_view field = text.substr(0, comma);
  text.remove_prefix(comma == std::string_view::npos ? text.size() : comma + 1);
  return field;
}

std::optional<CacheState> creation_state(std::string_view operation) {
  if (operation == "create") return CacheState::Unknown;
  if (!operation.starts_with("create:")) return std::nullopt;
  const std::string_view state = operation.substr(7);
  if (state == "cache_miss") return CacheState::Miss;
  if (state == "kernel_cache_hit") return CacheState::KernelHit;
  if (state == "from_cache_blob" || state == "persistent_cache_hit") {
    return CacheState::PersistentHit;
  }
  if (!state.ends_with("_hit")) return std::nullopt;
  return state.starts_with("nested") ? CacheState::NestedHit : CacheState::Hit;
}

/// Drops what pasting or a JSON logger leaves after a complete time.
std::string_view without_trailer(std::string_view record) {
  record = trim(record.substr(0, record.find_first_of("`\"\\")));
  if (record.ends_with('.') && !record.ends_with("..")) record.remove_suffix(1);
  return record;
}

bool is_engine(std::string_view field) {
  return field.starts_with("cpu") || field.starts_with("gpu");
}

/// Under a locale with a decimal comma, "alpha:0,1 beta:0" arrives as two fields.
void rejoin_decimals(std::vector<std::string>& fields, size_t expected) {
  const auto rejoin = [&](size_t i) {
    fields[i - 1] += "." + fields[i];
    fields.erase(fields.begin() + static_cast<ptrdiff_t>(i));
  };
  const auto continues_number = [&](size_t i, std::string_view followers) {
    const size_t end = fields[i].find_first_not_of("0123456789");
    if (fields[i].empty() || fields[i - 1].empty() || !is_digit(fields[i - 1].back())) return false;
    return end == std::string::npos ? followers.empty()
                                    : end > 0 && contains(followers, fields[i].substr(end, 1));
  };
  for (size_t i = 1; i + 2 < fields.size() && fields.size() > expected;) {
    continues_number(i, " ;+") ? rejoin(i) : static_cast<void>(++i);
  }
  const size_t last = fields.size() - 1;
  if (fields.size() > expected && all_digits(fields[last - 1]) &&
      (continues_number(last, "") || continues_number(last, "e"))) {
    rejoin(last);
  }
  for (size_t i = 1; i + 1 < fields.size() && fields.size() > expected;) {
    const bool in_setting = contains(fields[i - 1], ":") || contains(fields[i - 1], "beta");
    in_setting&& continues_number(i, "") ? rejoin(i) : static_cast<void>(++i);
  }
}

/// People shorten a record with "..." in place of the fields that do not matter to them.
void fill_elided(std::vector<std::string>& fields, size_t expected) {
  const auto is_elision = [](std::string_view field) {
    field = trim(field);
    return field == "…" || field == "[...]" || field == "<...>" ||
           (field.size() > 1 && field.find_first_not_of('.') == std::string_view::npos);
  };
  const auto first = std::ranges::find_if(fields, is_elision);
  if (first == fields.end() || is_elision(fields.back())) return;
  const auto gap =
      fields.erase(first, std::find_if(fields.rbegin(), fields.rend(), is_elision).base());
  fields.insert(gap, expected - std::min(expected, fields.size()), "");
}

/// The text between `open` and the next of `closers`.
std::string_view after(std::string_view text, std::string_view open, std::string_view closers) {
  const size_t at = text.find(open);
  if (at == std::string_view::npos) return {};
  text.remove_prefix(at + open.size());
  return text.substr(0, text.find_first_of(closers));
}

/// The usual "0.0123". Both numbers of the division are exact, so it rounds as parsing would.
[[gnu::always_inline]] inline std::optional<double> parse_short_decimal(std::string_view text) {
  constexpr size_t kMostExactDigits = 15;
  if (text.empty() || text.size() > kMostExactDigits || !is_digit(text[0])) return std::nullopt;
  int64_t digits = 0, divisor = 1;
  size_t at = 0;
  for (; at < text.size() && is_digit(text[at]); ++at) digits = 10 * digits + (text[at] - '0');
  if (at < text.size() && text[at++] != '.') return std::nullopt;
  for (; at < text.size() && is_digit(text[at]); ++at, divisor *= 10)
    digits = 10 * digits + (text[at] - '0');
  return at == text.size()
             ? std::optional(static_cast<double>(digits) / static_cast<double>(divisor))
             : std::nullopt;
}

}  // namespace

std::optional<double> parse_verbose_time(std::string_view text) {
  if (text.empty() || text.size() > kLongestTimeText || !is_digit(text.front())) return {};

  std::array<char, kLongestTimeText> copy;
  if (contains(text, ",")) {
    std::ranges::replace_copy(text, copy.begin(), ',', '.');
    text = {copy.data(), text.size()};
  }
  const auto time = parse_number(text);
  return time && *time <= kLongestTimeMs ? time : std::nullopt;
}

bool VerboseRecordParser::parse_known(std::string_view record, Timed& timed) {
  Known* known = previous_ != nullptr ? previous_->successors[0] : nullptr;
  if (known != nullptr && !record.starts_with(known->prefix)) known = previous_->successors[1];
  if (known == nullptr ||
      (known == previous_->successors[1] && !record.starts_with(known->prefix))) {
    // The time is the last field, or the last two with a decimal comma.
    size_t comma = record.rfind(',');
    auto found = known_by_prefix_.find(record.substr(0, comma + 1));
    if (found == known_by_prefix_.end() && comma != 0 && comma != std::string_view::npos) {
      comma = record.rfind(',', comma - 1);
      found = known_by_prefix_.find(record.substr(0, comma + 1));
    }
    if (found == known_by_prefix_.end()) return false;
    known = found->second;
  }
  const std::string_view last = record.substr(known->prefix.size());
  double time = parse_short_decimal(last).value_or(-1);
  if (time < 0 || time > kLongestTimeMs) time = parse_verbose_time(last).value_or(-1);
  if (time < 0) return false;
  if (previous_ != nullptr && previous_->successors[0] != known)
    previous_->successors = {known, previous_->successors[0]};
  previous_ = known;
  timed = known->timed;
  timed.duration_ms = time;
  if (timed.kind == EventKind::Creation) attach_refusals(timed.descriptor);
  return true;
}

VerboseRecordParser::Outcome VerboseRecordParser::parse(std::string_view record,
                                                        bool mkldnn_marker) {
  std::string_view body = record;
  std::string_view operation = take_field(body);
  std::string_view component = "primitive";
  if (operation == "primitive" || operation == "graph" || operation == "common" ||
      operation == "ukernel") {
    component = operation;
    operation = take_field(body);
  }
  const auto state = creation_state(operation);
  if (operation == "info") {
    parse_info(trim(body));
  } else if (operation == "error") {
    if (errors_.count++ == 0) first_error_ = shortened(trim(body), 200);
  } else if (component != "primitive" &&
             !(component == "ukernel" && times_ukernels_ && operation == "exec")) {
    if (operation != "exec") return {};
    Tally& tally = component == "ukernel" ? ukernels_ : partitions_;
    ++tally.count;
    tally.total_ms += parse_verbose_time(trim(body.substr(body.rfind(',') + 1))).value_or(0);
  } else if (operation == "exec") {
    (contains(body, ",gemm_api,") ? has_gemm_lines_ : has_exec_lines_) = true;
    return parse_timed(record, body, {}, mkldnn_marker);
  } else if (state) {
    return parse_timed(record, body, {EventKind::Creation, *state}, mkldnn_marker);
  } else if (operation == "create:dispatch") {
    parse_dispatch(body);
  } else if (body.empty()) {
    return {std::nullopt, "the record is cut short"};
  }
  return {};
}

std::optional<uint32_t> VerboseRecordParser::parse_creation(std::string_view fields) {
  creation_.assign("create,").append(fields).append(",0");
  if (Timed timed; parse_known(creation_, timed)) return timed.descriptor;
  const auto timed = parse(creation_, false).timed;
  return timed ? std::optional(timed->descriptor) : std::nullopt;
}

VerboseRecordParser::Outcome VerboseRecordParser::parse_timed(std::string_view record,
                                                              std::string_view body, Timed timed,
                                                              bool mkldnn) {
  constexpr size_t kMostFields = 64;
  const auto views = split(without_trailer(body), ',');
  if (views.size() > kMostFields) return {std::nullopt, "the record has too many fields"};
  std::vector<std::string> fields(views.begin(), views.end());
  if (mkldnn && !is_engine(fields[0])) fields.insert(fields.begin(), "cpu");
  // Before 1.1, and for gemm_api in 2.7, there is no attributes field.
  const bool short_gemm = fields.size() >= 8 && fields[1] == "gemm_api" &&
                          contains(fields[6], "x") && is_digit(fields[6].front());
  const size_t expected = mkldnn || short_gemm ? 8 : 9;
  fill_elided(fields, expected);
  if (fields.size() > expected) rejoin_decimals(fields, expected);
  if (fields.size() < expected) return {std::nullopt, "the record is cut short or has no time"};
  if (fields.size() > expected) return {std::nullopt, "the record has too many fields"};
  const auto time = parse_verbose_time(fields.back());
  if (!time) return {std::nullopt, "the record's last field is not a time"};
  const size_t time_length = fields.back().size();
  fields.pop_back();
  if (expected == 8) fields.insert(fields.begin() + 5, "");
  timed.descriptor = trace_->intern_descriptor(join(fields, ","));

  const std::string_view whole = without_trailer(record);
  const std::string_view prefix = whole.substr(0, whole.size() - time_length);
  if (!known_by_prefix_.contains(prefix)) {
    Known& known = known_.emplace_back(Known{std::string(prefix), timed});
    known_by_prefix_.emplace(known.prefix, &known);
  }
  timed.duration_ms = *time;
  if (timed.kind == EventKind::Creation) attach_refusals(timed.descriptor);
  return {timed};
}

void VerboseRecordParser::parse_info(std::string_view info) {
  ++headers_;
  Facts& facts = trace_->facts;
  const std::string_view library = info.substr(0, info.find(" v"));
  if (library == "oneDNN" || library == "DNNL" || library.ends_with("MKL-DNN") ||
      library == "ZenDNN") {
    facts.onednn_version.add(after(info, " v", " ,"));
    facts.isa.add(after(info, "),", ""));
  } else if (info.starts_with("cpu,runtime:")) {
    facts.runtime.add(after(info, "runtime:", ","));
    facts.threads.add(after(info, "nthr:", ","));
  } else if (info.starts_with("cpu,isa:")) {
    facts.isa.add(after(info, "isa:", ""));
  } else if (info.starts_with("Detected ISA is ")) {
    facts.isa.add(after(info, " is ", ""));
  } else if (info.starts_with("filter format is enabled")) {
    filtered_ = true;
  }
}

void VerboseRecordParser::parse_dispatch(std::string_view body) {
  PendingRefusal pending;
  pending.area = take_field(body);
  if (is_engine(body) && std::ranges::count(body, ',') >= 9) {
    const auto fields = split(body, ',');
    pending.area = fields[1];
    pending.refusal.impl = fields[2];
    pending.propagation = fields[3];
    pending.shape = trim(fields[7]);
    body.remove_prefix(static_cast<size_t>(fields[8].data() - body.data()));
  }
  pending.refusal.reason = trim(body.substr(0, body.rfind(',')));
  if (pending_refusals_.size() == kMostPendingRefusals) pending_refusals_.pop_front();
  pending_refusals_.push_back(std::move(pending));
}

void VerboseRecordParser::attach_refusals(uint32_t descriptor_id) {
  if (pending_refusals_.empty()) return;
  Descriptor& descriptor = trace_->descriptors[descriptor_id];
  auto& refusals = descriptor.refusals;
  std::erase_if(pending_refusals_, [&](const PendingRefusal& pending) {
    // Without a descriptor the area may be a family of kernels, such as "brgemm_convolution".
    const bool matches =
        pending.shape.empty()
            ? pending.area == descriptor.kind.text ||
                  pending.area.ends_with('_' + descriptor.kind.text)
            : std::tie(pending.area, pending.propagation, pending.shape) ==
                  std::tie(descriptor.kind.text, descriptor.propagation.text, descriptor.shape);
    if (matches && refusals.size() < kMostPendingRefusals &&
        std::ranges::find(refusals, pending.refusal) == refusals.end()) {
      refusals.push_back(pending.refusal);
    }
    return matches;
  });
}

void VerboseRecordParser::finish() {
  auto& warnings = trace_->warnings;
  if (partitions_.count > 0) {
    warnings.push_back(fmt::format(
        "not counted: {} ({:.3f} ms), because a partition's time includes its primitives'",
        counted(partitions_.count, "graph partition execution"), partitions_.total_ms));
  }
  const Facts& facts = trace_->facts;
  const auto is_recent = [](Version version) { return version >= Version{3, 11}; };
  // The recorder times direct GEMM calls itself, and knows from the primitives what the pool is
  // like.
  const bool knows_pool = facts.capture == Capture::Interposed && trace_->untimed.calls == 0;
  if ((has_exec_lines_ || (has_gemm_lines_ && !knows_pool)) &&
      facts.runtime == Runtime::ThreadPool &&
      std::ranges::all_of(facts.onednn_version.all(), is_recent)) {
    warnings.emplace_back(
        "these times are from the log of a thread-pool build of oneDNN 3.11 or later. If the pool "
        "is asynchronous, which the log does not tell, they cover only the submission of the work");
  }
  if (times_ukernels_ && std::ranges::any_of(trace_->descriptors, &Descriptor::is_ukernel)) {
    UkernelCalls& all = trace_->ukernels.emplace();
    const Events& events = trace_->events;
    for (uint32_t i = 0; i < events.size(); ++i) {
      if (events.kind[i] != EventKind::Execution || !trace_->descriptor(i).is_ukernel()) continue;
      ++all.calls;
      all.total_ms += events.duration_ms[i];
    }
  }
  if (ukernels_.count > 0) {
    UkernelCalls& all = trace_->ukernels ? *trace_->ukernels : trace_->ukernels.emplace();
    all.calls += static_cast<int64_t>(ukernels_.count);
    all.total_ms += ukernels_.total_ms;
    warnings.push_back(fmt::format("not counted as primitives: {} ({:.3f} ms)",
                                   counted(ukernels_.count, "ukernel call"), ukernels_.total_ms));
  }
  if (errors_.count > 0) {
    warnings.push_back(fmt::format("oneDNN reported {}; the first: {}",
                                   counted(errors_.count, "error"), first_error_));
  }
  if (filtered_) warnings.emplace_back("the log was made with filter=, so it is partial");
}

std::string VerboseRecordParser::uncounted_summary() const {
  std::vector<std::string> parts;
  if (headers_ > 0) parts.push_back(counted(headers_, "header line"));
  if (errors_.count > 0) parts.push_back(counted(errors_.count, "error record"));
  return join(parts, ", ");
}

}  // namespace opscope
