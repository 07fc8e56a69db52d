#include "traces/support/input.hpp"

#include <fcntl.h>
#include <iconv.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <vector>

#include <sys/stat.h>
#include "traces/support/error.hpp"
#include "traces/support/memory.hpp"
#include "traces/support/text.hpp"

namespace opscope {
namespace {

using namespace std::string_view_literals;
using Source = std::unique_ptr<ByteSource>;

constexpr size_t kChunkBytes = size_t{1} << 16U;
constexpr int kMostCompressionLayers = 3;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr std::string_view kReplacementCharacter = "\xEF\xBF\xBD";

std::string display_name(const std::string& path) { return path == "-" ? "standard input" : path; }

class FileSource final : public ByteSource {
 public:
  explicit FileSource(const std::string& path)
      : name_(display_name(path)),
        descriptor_(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (descriptor_ < 0) throw Error("cannot open {}: {}", name_, std::strerror(errno));
  }
  ~FileSource() override { close(descriptor_); }

  size_t read(char* out, size_t capacity) override {
    for (;;) {
      const ssize_t count = ::read(descriptor_, out, capacity);
      if (count >= 0) return static_cast<size_t>(count);
      if (errno != EINTR) throw Error("cannot read {}: {}", name_, std::strerror(errno));
    }
  }
  size_t known_size() const override {
    struct stat file{};
    const bool is_file = fstat(descriptor_, &file) == 0 && S_ISREG(file.st_mode);
    return is_file ? static_cast<size_t>(file.st_size) : 0;
  }

 private:
  std::string name_;
  int descriptor_;
};

/// Gives back bytes that were read to tell the format, then the rest.
class ReplaySource final : public ByteSource {
 public:
  ReplaySource(std::string head, Source rest) : head_(std::move(head)), rest_(std::move(rest)) {}

  size_t read(char* out, size_t capacity) override {
    if (used_ == head_.size()) return rest_ ? rest_->read(out, capacity) : 0;
    const size_t count = head_.copy(out, capacity, used_);
    used_ += count;
    return count;
  }
  std::string damage() const override { return rest_ ? rest_->damage() : std::string(); }

 private:
  std::string head_;
  size_t used_ = 0;
  Source rest_;
};

/// Feeds a codec from the layer below, and notes a stream that is cut or corrupt.
class Decompressor : public ByteSource {
 public:
  Decompressor(Source source, const char* codec) : source_(std::move(source)), codec_(codec) {}

  size_t read(char* out, size_t capacity) final {
    while (damage_.empty()) {
      bool ended = false;
      if (pending_.empty()) {
        pending_ = {chunk_.data(), source_->read(chunk_.data(), chunk_.size())};
        ended = pending_.empty();
      }
      if (ended && at_frame_end_) break;
      const size_t produced = decode(out, capacity);
      if (produced > 0) return produced;
      if (ended && !at_frame_end_ && damage_.empty()) damage_ = codec_ + " data is cut short";
    }
    return 0;
  }
  std::string damage() const final { return damage_.empty() ? source_->damage() : damage_; }

 protected:
  virtual size_t decode(char* out, size_t capacity) = 0;
  void corrupt(const char* why) { damage_ = fmt::format("{} data is corrupt ({})", codec_, why); }

  std::string_view pending_;
  bool at_frame_end_ = false;

 private:
  Source source_;
  std::string codec_, damage_;
  std::vector<char> chunk_ = std::vector<char>(kChunkBytes);
};

class GzipSource final : public Decompressor {
 public:
  explicit GzipSource(Source source) : Decompressor(std::move(source), "gzip") {
    if (inflateInit2(&stream_, MAX_WBITS + 16) != Z_OK) throw std::bad_alloc();
  }
  ~GzipSource() override { inflateEnd(&stream_); }

 private:
  size_t decode(char* out, size_t capacity) override {
    if (at_frame_end_) inflateReset(&stream_);
    const auto room = static_cast<uInt>(std::min<size_t>(capacity, size_t{1} << 30U));
    stream_.next_in = reinterpret_cast<const Bytef*>(pending_.data());
    stream_.avail_in = static_cast<uInt>(pending_.size());
    stream_.next_out = reinterpret_cast<Bytef*>(out);
    stream_.avail_out = room;
    const int status = inflate(&stream_, Z_NO_FLUSH);
    pending_.remove_prefix(pending_.size() - stream_.avail_in);
    at_frame_end_ = status == Z_STREAM_END;
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) {
      corrupt(stream_.msg != nullptr ? stream_.msg : "bad stream");
    }
    return room - stream_.avail_out;
  }

  z_stream stream_{};
};

class ZstdSource final : public Decompressor {
 public:
  explicit ZstdSource(Source source) : Decompressor(std::move(source), "zstd") {}
  ~ZstdSource() override { ZSTD_freeDCtx(context_); }

 private:
  size_t decode(char* out, size_t capacity) override {
    ZSTD_inBuffer input{pending_.data(), pending_.size(), 0};
    ZSTD_outBuffer output{out, capacity, 0};
    const size_t status = ZSTD_decompressStream(context_, &output, &input);
    pending_.remove_prefix(input.pos);
    at_frame_end_ = status == 0;
    if (ZSTD_isError(status) != 0) corrupt(ZSTD_getErrorName(status));
    return output.pos;
  }

  ZSTD_DCtx* context_ = ZSTD_createDCtx();
};

class Utf16Source final : public ByteSource {
 public:
  Utf16Source(Source source, const char* encoding)
      : source_(std::move(source)), converter_(iconv_open("UTF-8", encoding)) {
    if (reinterpret_cast<intptr_t>(converter_) == -1)
      throw Error("this system cannot decode {}; save the file as UTF-8", encoding);
  }
  ~Utf16Source() override { iconv_close(converter_); }

  size_t read(char* out, size_t capacity) override {
    while (used_ == decoded_.size()) {
      if (!refill()) return 0;
    }
    const size_t count = decoded_.copy(out, capacity, used_);
    used_ += count;
    return count;
  }
  std::string damage() const override { return source_->damage(); }

 private:
  bool refill() {
    const size_t count = source_->read(raw_.data() + carried_, raw_.size() - carried_);
    if (count == 0) return false;
    char* in = raw_.data();
    size_t in_left = carried_ + count;
    decoded_.resize(2 * in_left);  // two bytes become at most three
    char* out = decoded_.data();
    size_t out_left = decoded_.size();
    while (iconv(converter_, &in, &in_left, &out, &out_left) == static_cast<size_t>(-1) &&
           errno == EILSEQ) {
      // Half of a surrogate pair.
      out = std::ranges::copy(kReplacementCharacter, out).out;
      out_left -= kReplacementCharacter.size();
      in += sizeof(char16_t);
      in_left -= sizeof(char16_t);
    }
    decoded_.resize(decoded_.size() - out_left);
    used_ = 0;
    std::memmove(raw_.data(), in, in_left);
    carried_ = in_left;
    // Files that were joined have a mark each.
    for (size_t at = 0; (at = decoded_.find(kByteOrderMark, at)) != std::string::npos;)
      decoded_.erase(at, kByteOrderMark.size());
    return true;
  }

  Source source_;
  iconv_t converter_;
  std::vector<char> raw_ = std::vector<char>(kChunkBytes);
  size_t carried_ = 0;  ///< bytes of a character that the last read cut in two
  std::string decoded_;
  size_t used_ = 0;
};

/// Without a byte order mark, ASCII text in UTF-16 shows as zeros in every other byte.
bool has_zero_in_every_pair(std::string_view head, size_t position) {
  constexpr size_t kPairs = 8;
  if (head.size() < 2 * kPairs) return false;
  for (size_t i = 0; i < 2 * kPairs; i += 2) {
    if (head[i + position] != 0 || head[i + 1 - position] == 0) return false;
  }
  return true;
}

const char* unpacking_command(std::string_view head) {
  if (head.starts_with("PK\3\4")) return "unzip -p";
  if (head.starts_with("\xFD"
                       "7zXZ"))
    return "xz -dc";
  if (head.starts_with("BZh") && head.size() > 9 && head.substr(4, 6) == "1AY&SY") return "bzcat";
  return nullptr;
}

}  // namespace

template <typename Layer, typename... Args>
void Input::push_layer(Args... args) {
  auto below = std::make_unique<ReplaySource>(std::exchange(peeked_, {}), std::move(source_));
  source_ = std::make_unique<Layer>(std::move(below), args...);
}

Input::Input(const std::string& path, Encoding encoding)
    : Input(display_name(path), std::make_unique<FileSource>(path), encoding) {}

Input Input::from_memory(std::string name, std::string bytes) {
  return {std::move(name), std::make_unique<ReplaySource>(std::move(bytes), nullptr)};
}

Input::Input(std::string name, Source source, Encoding encoding)
    : name_(std::move(name)), source_(std::move(source)) {
  for (int layer = 0; layer < kMostCompressionLayers; ++layer) {
    if (peek(2) == "\x1F\x8B") {
      push_layer<GzipSource>();
    } else if (peek(4) == "\x28\xB5\x2F\xFD") {
      push_layer<ZstdSource>();
    }
  }
  if (encoding == Encoding::Binary) return;
  const std::string_view head = peek(16);
  if (const char* command = unpacking_command(head)) {
    throw Error("{}: only gzip and zstd archives open directly; try: {} {} | opscope report -",
                name_, command, shell_quoted(name_));
  }
  if (head.starts_with("\xFF\xFE\0\0"sv) || head.starts_with("\0\0\xFE\xFF"sv)) {
    throw Error("{}: the text is UTF-32; save it as UTF-8", name_);
  }
  if (head.starts_with("\xFF\xFE") || has_zero_in_every_pair(head, 1)) {
    push_layer<Utf16Source>("UTF-16LE");
  } else if (head.starts_with("\xFE\xFF") || has_zero_in_every_pair(head, 0)) {
    push_layer<Utf16Source>("UTF-16BE");
  } else if (head.starts_with(kByteOrderMark)) {
    peeked_.erase(0, kByteOrderMark.size());
  }
}

std::string_view Input::peek(size_t count) {
  while (peeked_.size() < count) {
    const size_t had = peeked_.size();
    const size_t more = std::min(count - had, kChunkBytes);
    peeked_.resize(had + more);
    peeked_.resize(had + source_->read(peeked_.data() + had, more));
    if (peeked_.size() == had) break;
  }
  return std::string_view(peeked_).substr(0, count);
}

size_t Input::read(char* out, size_t capacity) {
  size_t filled = peeked_.copy(out, capacity);
  peeked_.erase(0, filled);
  while (filled < capacity) {
    const size_t count = source_->read(out + filled, capacity - filled);
    if (count == 0) break;
    filled += count;
  }
  return filled;
}

std::string Input::read_all(size_t most) {
  std::string bytes;
  size_t filled = 0;
  while (filled == bytes.size()) {
    const size_t least = std::max(filled, source_->known_size());
    if (least > most) {
      throw Error("{} is over {} when unpacked, the most for this kind of file", name_,
                  most >> 20U > 0 ? fmt::format("{} MiB", most >> 20U)
                                  : fmt::format("{} KiB", most >> 10U));
    }
    const size_t room = std::min(std::max({kChunkBytes, 2 * filled, least + 1}), most + 1);
    // Twice, for what is made of it.
    require_memory(2 * static_cast<double>(room), "reading " + name_);
    bytes.resize(room);
    filled += read(bytes.data() + filled, bytes.size() - filled);
  }
  bytes.resize(filled);
  return bytes;
}

}  // namespace opscope
