#pragma once

#include <optional>
#include <vector>

namespace opscope {

/// Interpolates between the two nearest values, as numpy and spreadsheets do. Reorders `values`.
std::optional<double> quantile(std::vector<double>& values, double fraction);
std::optional<double> median(std::vector<double> values);
double sum_of(const std::vector<double>& values);

/// Adds millions of terms without losing the small ones.
class Sum {
 public:
  /// Knuth's two-sum: `lost_` gathers what each addition rounds away.
  Sum& operator+=(double term) {
    const double sum = total_ + term;
    const double taken = sum - total_;
    lost_ += (total_ - (sum - taken)) + (term - taken);
    total_ = sum;
    return *this;
  }
  double value() const { return total_ + lost_; }

 private:
  double total_ = 0, lost_ = 0;
};

}  // namespace opscope
