#pragma once

#include "profiler/cli/arguments.hpp"
#include "profiler/table/writers.hpp"
#include "traces/support/terminal.hpp"

namespace opscope::cli {

/// To standard output; throws if it cannot be written.
void print(std::string_view text);
void warn(const std::vector<std::string>& warnings);

/// Of one run of many that is taking long.
void tell_of_waiting(std::chrono::seconds so_far, const std::vector<std::string>& processes);

Options csv_options();
CsvStyle csv_style(const Arguments& arguments);

/// The options of every command that prints a table.
Options format_options();

/// Reads the format first, so that a mistake in it costs no long run.
class ResultPrinter {
 public:
  explicit ResultPrinter(const Arguments& arguments);
  void show(const Result& result) const;
  bool is_for_people() const { return format_ == Format::Text || format_ == Format::Markdown; }

 private:
  enum class Format : uint8_t { Text, Csv, Json, Markdown };
  Format format_;
  CsvStyle csv_;
};

}  // namespace opscope::cli
