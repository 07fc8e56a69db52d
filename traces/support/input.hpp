#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace opscope {

/// One layer of a stream: a file, a decompressor or a text decoder.
class ByteSource {
 public:
  virtual ~ByteSource() = default;
  /// Returns 0 only at the end.
  virtual size_t read(char* out, size_t capacity) = 0;
  /// Why the stream ended before it should have; empty if it did not.
  virtual std::string damage() const { return {}; }
  /// In bytes, where that is known without reading; else 0.
  virtual size_t known_size() const { return 0; }
};

/// A file or standard input ("-"), with gzip, zstd and UTF-16 undone. It never seeks.
class Input {
 public:
  enum class Encoding { Detect, Binary };
  explicit Input(const std::string& path, Encoding encoding = Encoding::Detect);
  Input(std::string name, std::unique_ptr<ByteSource> source, Encoding encoding = Encoding::Detect);
  static Input from_memory(std::string name, std::string bytes);

  const std::string& name() const { return name_; }
  /// The next bytes, left unread. Fewer than `count` only at the end.
  std::string_view peek(size_t count);
  /// Fills `out` unless the input ends first.
  size_t read(char* out, size_t capacity);
  /// Throws if it is longer than `most`, or than memory allows.
  std::string read_all(size_t most = size_t{1} << 40U);
  std::string damage() const { return source_->damage(); }
  size_t known_size() const { return source_->known_size(); }

 private:
  template <typename Layer, typename... Args>
  void push_layer(Args... args);

  std::string name_;
  std::unique_ptr<ByteSource> source_;
  std::string peeked_;
};

}  // namespace opscope
