#include "traces/support/compressed_output.hpp"

#include <zlib.h>
#include <zstd.h>

#include <array>
#include <memory>

#include "traces/support/error.hpp"

namespace opscope {
namespace {

constexpr size_t kPieceBytes = size_t{1} << 16U;

auto gzip_into(OutputFile& file) {
  constexpr int kWindowWithGzipHeader = 15 + 16, kMemoryLevel = 8, kLevel = 3;
  const std::shared_ptr<z_stream> stream(new z_stream{}, [](z_stream* done) {
    deflateEnd(done);
    delete done;
  });
  if (deflateInit2(stream.get(), kLevel, Z_DEFLATED, kWindowWithGzipHeader, kMemoryLevel,
                   Z_DEFAULT_STRATEGY) != Z_OK)
    throw std::bad_alloc();
  return [stream, &file](std::string_view piece, bool is_last) {
    stream->next_in = reinterpret_cast<const Bytef*>(piece.data());
    stream->avail_in = static_cast<uInt>(piece.size());
    do {
      std::array<char, kPieceBytes> out;
      stream->next_out = reinterpret_cast<Bytef*>(out.data());
      stream->avail_out = out.size();
      deflate(stream.get(), is_last ? Z_FINISH : Z_NO_FLUSH);
      file.write({out.data(), out.size() - stream->avail_out});
    } while (stream->avail_out == 0);
  };
}

auto zstd_into(OutputFile& file) {
  const std::shared_ptr<ZSTD_CCtx> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  if (!context) throw std::bad_alloc();
  return [context, &file](std::string_view piece, bool is_last) {
    ZSTD_inBuffer input{piece.data(), piece.size(), 0};
    for (size_t left = 1; is_last ? left > 0 : input.pos < input.size;) {
      std::array<char, kPieceBytes> out;
      ZSTD_outBuffer output{out.data(), out.size(), 0};
      left = ZSTD_compressStream2(context.get(), &output, &input,
                                  is_last ? ZSTD_e_end : ZSTD_e_continue);
      if (ZSTD_isError(left) != 0) throw Error("cannot compress: {}", ZSTD_getErrorName(left));
      file.write({out.data(), output.pos});
    }
  };
}

}  // namespace

CompressedOutput::CompressedOutput(const std::string& path) : file_(path) {
  if (path.ends_with(".gz")) compress_ = gzip_into(file_);
  if (path.ends_with(".zst")) compress_ = zstd_into(file_);
}

void CompressedOutput::write(std::string_view bytes) {
  if (!compress_) return file_.write(bytes);
  if ((pending_ += bytes).size() < kPieceBytes) return;
  compress_(pending_, false);
  pending_.clear();
}

void CompressedOutput::commit() {
  if (compress_) compress_(pending_, true);
  file_.commit();
}

}  // namespace opscope
