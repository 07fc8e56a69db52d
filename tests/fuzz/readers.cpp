// libFuzzer targets. What a reader accepts goes through every analysis too. An Error is a fine
// answer to any input; all else is a finding.

#include <omp.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

#include "profiler/analysis/report/facets.hpp"
#include "profiler/analysis/report/flame_graph.hpp"
#include "profiler/analysis/report/resources.hpp"
#include "profiler/analysis/report/step_timeline.hpp"
#include "profiler/analysis/report/timeline_index.hpp"
#include "profiler/present/advice.hpp"
#include "profiler/present/cache.hpp"
#include "profiler/present/comparison.hpp"
#include "profiler/present/export.hpp"
#include "profiler/present/html/html_page.hpp"
#include "profiler/present/layouts.hpp"
#include "profiler/present/plain_words.hpp"
#include "profiler/present/prediction.hpp"
#include "profiler/present/report.hpp"
#include "profiler/runner/measuring/recorded_spec.hpp"
#include "profiler/runner/model/onnx_file.hpp"
#include "profiler/runner/model/tensor_file.hpp"
#include "profiler/runner/training/backward.hpp"
#include "profiler/runner/training/data_set.hpp"
#include "profiler/table/result_file.hpp"
#include "traces/file/trace_file.hpp"
#include "traces/file/trace_file_layout.hpp"
#include "traces/importers/load.hpp"

namespace {

using namespace opscope;
using namespace opscope::runner;

void attempt(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error&) {
    return;
  }
}

void write(const Result& result) {
  to_text(result);
  to_markdown(result);
  to_json(result);
  to_csv(result.table);
}

/// One analysis for each input, chosen by its length, so that many inputs are tried.
void read_trace(const std::string& bytes) {
  Input input = Input::from_memory("input", bytes);
  const Profile p(load_trace(input));
  const auto conversions = [&] { return Conversions(p.trace, p.nesting, p.steps); };
  const auto key = [&](size_t skip) {
    return group_keys()[bytes.size() / skip % group_keys().size()].key;
  };
  const auto ignore = [](std::string_view) {};
  const std::vector<std::function<void()>> analyses{
      [&] { write(present::report_result(p, report(p, {.keys = {key(1), key(7)}}))); },
      [&] { write(present::report_result(p, report(p, {.tree = true}))); },
      [&] { write(present::report_result(p, report(p, {.selection = {.steady_only = true}}))); },
      [&] { write(present::comparison_result(compare({&p, &p, &p}, {&p, &p, &p}, {{key(1)}}))); },
      [&] { write(present::advice_result(p, advise(p))); },
      [&] {
        const LayoutReport layouts = layout_report(p, conversions());
        write(present::layouts_result(p, layouts));
        write(present::flow_result(p, layouts, layout_flow(p, conversions())));
      },
      [&] {
        p.trace.require_primitives("cache"),
            write(present::cache_result(p, cache_report(p, CacheModel(p), {.lists_misses = true})));
      },
      [&] {
        export_chrome_trace(p, ignore), export_events_csv(p, "run", {}, ignore), TimelineIndex{p};
      },
      [&] { present::html_page({{&p}, {&p}}); },
      [&] {
        flame_graph(p, {}), memory_histories(p.trace, {}, 9), roofline(p, {}),
            events_matching(p, "a");
        for (const Facet& facet : facets_of(p))
          report(p, {.selection = {.only = events_with(p, facet.key, facet.values[0])}});
      },
      [&] { write(present::benchdnn_result(p, benchdnn_commands(p, 9))), plan_replay(p, {}); },
      [&] {
        for (const Descriptor& d : p.trace.descriptors)
          attempt([&] { present::in_plain_words(d, Naming::Activation), recorded_spec(d); });
      }};
  write(present::report_result(p, report(p)));
  analyses[bytes.size() % analyses.size()]();
}

/// Checksums and compression would stop nearly every mutation, so bare sections get both.
void read_trace_or_sections(const std::string& bytes) {
  if (bytes.starts_with(trace_file::kMagic)) return read_trace(bytes);
  std::string stored(ZSTD_compressBound(bytes.size()), '\0');
  stored.resize(ZSTD_compress(stored.data(), stored.size(), bytes.data(), bytes.size(), -5));
  std::string file(trace_file::kMagic);
  for (const size_t number : {size_t{kTraceFormatVersion}, stored.size(), bytes.size(),
                              size_t{trace_file::checksum(stored)}}) {
    for (unsigned shift = 0; shift < 32; shift += 8) file += static_cast<char>(number >> shift);
  }
  read_trace(file + stored);
}

void read_json(const std::string& bytes) {
  is_result_file(bytes) ? write(read_result_file("input", bytes)) : read_trace(bytes);
}

void read_onnx(const std::string& bytes) {
  const int file = memfd_create("model", 0);
  const std::unique_ptr<const int, void (*)(const int*)> closer(
      &file, [](const int* open) { close(*open); });
  if (::write(file, bytes.data(), bytes.size()) != std::ssize(bytes)) return;
  Graph graph = load_onnx(fmt::format("/proc/self/fd/{}", file),
                          [](const std::string& op) { return all_ops().contains(op); });
  const std::vector<Feed> feeds = make_feeds(graph, {}).front();
  DerivedConstants derived;
  attempt([&] {
    Variables variables;
    const Optimizer optimizer;
    BoundGraph bound = bind_graph(graph, feeds, derived, true);
    add_training(bound, variables, &optimizer);
  });
  // With its inputs as weights the whole model folds, which runs every reference kernel.
  for (size_t i = 0; i < feeds.size(); ++i) graph.weights[graph.inputs[i].name] = feeds[i].tensor;
  graph.inputs.clear();
  bind_graph(graph, {}, derived);
}

void read_tensor(const std::string& bytes) {
  bytes.starts_with("\x93NUMPY") ? parse_npy(bytes) : parse_onnx_tensor(bytes);
}

void read_idx_file(const std::string& bytes) {
  Input input = Input::from_memory("input", bytes);
  read_idx(input);
}

void (*reader)(const std::string& bytes) = read_trace;

}  // namespace

/// Logs, tables and CSV differ in their seeds alone, as their content tells the reader.
extern "C" int LLVMFuzzerInitialize(const int* /*argc*/, char*** argv) {
  omp_set_num_threads(1);
  for (const auto& [name, function] : {std::pair("_trace", &read_trace_or_sections),
                                       {"_json", read_json},
                                       {"_onnx", read_onnx},
                                       {"_npy", read_tensor},
                                       {"_idx", read_idx_file}}) {
    if (std::string_view(**argv).ends_with(name)) reader = function;
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  attempt([&] { reader({reinterpret_cast<const char*>(data), size}); });
  return 0;
}
