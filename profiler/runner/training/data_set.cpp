#include "profiler/runner/training/data_set.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <set>

#include "traces/support/error.hpp"
#include "traces/support/text.hpp"

namespace opscope::runner {
namespace {

namespace fs = std::filesystem;

std::string find_file(const std::string& folder, bool for_training, std::string_view part) {
  std::error_code error;
  std::set<fs::path> found;
  for (const auto& entry : fs::directory_iterator(folder, error)) {
    const std::string name = lowercase(entry.path().filename().string());
    const bool is_of_set =
        for_training ? contains(name, "train") : contains(name, "t10k") || contains(name, "test");
    if (is_of_set && contains(name, part) && !name.starts_with('.') && !entry.is_directory())
      found.insert(entry.path());
  }
  if (error) throw Error("cannot read the folder {}: {}", folder, error.message());
  if (found.empty()) {
    throw Error("{} has no file of {} {}, such as {}-{}-idx{}-ubyte.gz", folder,
                for_training ? "training" : "test", part, for_training ? "train" : "t10k", part,
                part == "images" ? 3 : 1);
  }
  const std::string first = *found.begin();
  found.erase(first + ".gz");
  if (found.size() > 1)
    throw Error("{} has both {} and {}; keep one data set in it", folder,
                fs::path(first).filename().string(), found.rbegin()->filename().string());
  return first;
}

/// Gives the sizes of one image too.
Examples load_examples(const std::string& folder, bool for_training, Dims& image) {
  Input images_file(find_file(folder, for_training, "images"), Input::Encoding::Binary);
  Input labels_file(find_file(folder, for_training, "labels"), Input::Encoding::Binary);
  IdxFile images = read_idx(images_file);
  IdxFile labels = read_idx(labels_file);
  if (images.dims.size() != 3 && images.dims.size() != 4)
    throw Error("{}: its shape is {}, and images have 3 or 4 dimensions", images_file.name(),
                shape_text(images.dims));
  if (labels.dims.size() != 1)
    throw Error("{}: its shape is {}, and labels have one dimension", labels_file.name(),
                shape_text(labels.dims));
  if (images.dims[0] != labels.dims[0])
    throw Error("{} has {} images, and {} has {} labels", images_file.name(), images.dims[0],
                labels_file.name(), labels.dims[0]);
  const Dims sizes(images.dims.begin() + 1, images.dims.end());
  if (!for_training && sizes != image)
    throw Error("{}: its images are {}, and the training images are {}", images_file.name(),
                shape_text(sizes), shape_text(image));
  image = sizes;
  return {std::move(images.bytes), std::move(labels.bytes)};
}

}  // namespace

IdxFile read_idx(Input& input) {
  return in_context(input.name(), [&] {
    const auto cut = [&] {
      return input.damage().empty() ? "it is cut short" : "its " + input.damage();
    };
    const auto word = [&] {
      std::array<unsigned char, 4> bytes{};
      if (input.read(reinterpret_cast<char*>(bytes.data()), bytes.size()) < bytes.size())
        throw Error("{} in the IDX header", cut());
      return int64_t{bytes[0]} << 24 | bytes[1] << 16 | bytes[2] << 8 | bytes[3];
    };
    constexpr int64_t kUnsignedBytes = 0x08;
    const int64_t magic = word();
    if (magic >> 16 != 0 || magic % 256 == 0)
      throw Error("it is not an IDX file: it starts with {:#010x}", magic);
    if (magic >> 8 != kUnsignedBytes)
      throw Error("its IDX type is {:#04x}; only unsigned bytes (0x08) are read", magic >> 8);
    IdxFile file{Dims(static_cast<size_t>(magic % 256))};
    std::ranges::generate(file.dims, word);
    const auto size = static_cast<size_t>(checked_count(file.dims));
    if (size == 0) throw Error("it is empty: its shape is {}", shape_text(file.dims));
    // By stages, so that a wrong header claims no memory.
    while (file.bytes.size() < size) {
      const size_t held = file.bytes.size();
      const size_t more = std::min(size - held, std::max<size_t>(held, 1U << 20U));
      require_memory(static_cast<double>(held + more), "its contents");
      file.bytes.resize(held + more);
      if (const size_t count = input.read(&file.bytes[held], more); count < more)
        throw Error("{}: its shape {} needs {} bytes, and it has {}", cut(), shape_text(file.dims),
                    size, held + count);
    }
    if (!input.peek(1).empty())
      throw Error("it is longer than its shape {} allows", shape_text(file.dims));
    if (!input.damage().empty()) throw Error("{}", cut());
    return file;
  });
}

void DataSet::draw(const Examples& examples, int64_t index, const DataShape& size, float scale,
                   float shift, float* out) const {
  const auto [channels, height, width, classes] = shape;
  const auto* image = reinterpret_cast<const unsigned char*>(examples.pixels.data()) +
                      index * channels * height * width;
  std::fill_n(out, channels * size.height * size.width, shift);
  out += (size.height - height) / 2 * size.width + (size.width - width) / 2;
  for (int64_t c = 0; c < channels; ++c) {
    for (int64_t y = 0; y < height; ++y) {
      for (int64_t x = 0; x < width; ++x) {
        const int64_t at =
            is_channels_last ? (y * width + x) * channels + c : (c * height + y) * width + x;
        out[(c * size.height + y) * size.width + x] += scale * static_cast<float>(image[at]);
      }
    }
  }
}

DataSet load_data_set(const std::string& folder, std::optional<int64_t> limit) {
  constexpr int64_t kMostLastChannels = 4;
  Dims image;
  DataSet data{load_examples(folder, true, image), load_examples(folder, false, image)};
  data.is_channels_last = image.size() == 3 && image[2] <= kMostLastChannels;
  if (image.size() == 2) image.insert(image.begin(), 1);
  if (data.is_channels_last) std::rotate(image.begin(), image.begin() + 2, image.end());
  data.shape = {image[0], image[1], image[2], 0};
  for (Examples* examples : {&data.training, &data.test}) {
    for (int64_t i = 0; i < examples->count(); ++i)
      data.shape.classes = std::max(data.shape.classes, examples->label(i) + 1);
    examples->labels.resize(
        static_cast<size_t>(std::min(examples->count(), limit.value_or(INT64_MAX))));
    examples->pixels.resize(examples->labels.size() * static_cast<size_t>(checked_count(image)));
  }
  uint64_t sum = 0, squares = 0;
  for (const char byte : data.training.pixels) {
    const uint64_t pixel = static_cast<unsigned char>(byte);
    sum += pixel;
    squares += pixel * pixel;
  }
  const auto count = static_cast<double>(data.training.pixels.size());
  const double mean = static_cast<double>(sum) / count;
  data.mean = static_cast<float>(mean);
  data.deviation = static_cast<float>(
      std::sqrt(std::max(static_cast<double>(squares) / count - mean * mean, 1.0)));
  return data;
}

}  // namespace opscope::runner
