#pragma once

#include <cstdint>
#include <fstream>
#include <stdexcept>
#include <string>
#include <vector>

// A binary PGM or PPM file of 8 bits, without comments.
struct Picture {
  explicit Picture(const std::string& path) {
    std::ifstream file(path, std::ios::binary);
    std::string kind;
    int white = 0;
    file >> kind >> width >> height >> white;
    file.get();
    channels = kind == "P6" ? 3 : 1;
    if ((kind != "P5" && kind != "P6") || white != 255 || width < 1 || width > 8192 || height < 1 ||
        height > 8192) {
      throw std::runtime_error(path +
                               " is no binary PGM or PPM file, or is over 8192 pixels a side");
    }
    pixels.resize(channels * height * width);
    file.read(reinterpret_cast<char*>(pixels.data()), pixels.size());
    if (!file) throw std::runtime_error(path + " is cut short");
  }

  // Writes (pixel / 255 - mean) / deviation, channel by channel.
  void ToPlanes(float mean, float deviation, float* planes) const {
    for (int64_t channel = 0; channel < channels; ++channel) {
      for (int64_t i = 0; i < height * width; ++i) {
        *planes++ = (pixels[i * channels + channel] / 255.0F - mean) / deviation;
      }
    }
  }

  int64_t channels = 0;
  int64_t height = 0;
  int64_t width = 0;
  std::vector<uint8_t> pixels;
};
