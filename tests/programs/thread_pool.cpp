// Runs five reorders on a pool of one thread: thread_pool sync|async.

#include <cstdio>
#include <future>
#include <oneapi/dnnl/dnnl_threadpool.hpp>
#include <string>

namespace {

class Pool : public dnnl::threadpool_interop::threadpool_iface {
 public:
  explicit Pool(bool is_asynchronous) : is_asynchronous_(is_asynchronous) {}

  int get_num_threads() const override { return 2; }
  bool get_in_parallel() const override { return false; }
  uint64_t get_flags() const override { return is_asynchronous_ ? ASYNCHRONOUS : 0; }
  void parallel_for(int count, const std::function<void(int, int)>& work) override {
    last_ = std::async(std::launch::async, [=, before = last_] {
      if (before.valid()) before.wait();
      for (int i = 0; i < count; ++i) work(i, count);
    });
    if (!is_asynchronous_) wait();
  }
  void wait() override {
    if (last_.valid()) last_.wait();
  }

 private:
  bool is_asynchronous_;
  std::shared_future<void> last_;
};

}  // namespace

int main(int /*argc*/, char** argv) {
  using dnnl::memory;
  const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  Pool pool(std::string(argv[1]) == "async");
  dnnl::stream stream = dnnl::threadpool_interop::make_stream(engine, &pool);
  std::vector<float> values(size_t{64} * 64 * 64, 3), results(values.size());
  memory from({{1, 64, 64, 64}, memory::data_type::f32, memory::format_tag::abcd}, engine,
              values.data());
  memory to({{1, 64, 64, 64}, memory::data_type::f32, memory::format_tag::acdb}, engine,
            results.data());
  const dnnl::reorder reorder(from, to);
  for (int i = 0; i < 5; ++i) reorder.execute(stream, from, to);
  stream.wait();
  std::printf("%g\n", results.back());
}
