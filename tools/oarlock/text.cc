#include "tools/oarlock/text.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <utility>

namespace lite::cli {
namespace {

template <class T>
std::vector<T> ParseList(std::string_view text, std::string_view flag, const char* wanted) {
  std::vector<T> values;
  for (std::string part : Split(text, ',')) {
    part.erase(0, part.find_first_not_of(' '));
    part.erase(part.find_last_not_of(' ') + 1);
    T value{};
    const auto [end, error] = std::from_chars(part.data(), part.data() + part.size(), value);
    LITE_ENSURE(error == std::errc() && end == part.data() + part.size() && std::isfinite(value),
                flag, " takes ", wanted, " separated by commas, but has \"", part, "\"");
    values.push_back(value);
  }
  return values;
}

}  // namespace

std::vector<std::string> Split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (size_t begin = 0; !text.empty() && begin <= text.size();) {
    const size_t end = std::min(text.find(separator, begin), text.size());
    parts.emplace_back(text.substr(begin, end - begin));
    begin = end + 1;
  }
  return parts;
}

std::string Join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (size_t i = 0; i < parts.size(); ++i) text += StrCat(i == 0 ? "" : separator, parts[i]);
  return text;
}

std::vector<int64_t> ParseSizes(std::string_view text, std::string_view flag) {
  std::vector<int64_t> sizes = ParseList<int64_t>(text, flag, "whole numbers");
  for (const int64_t size : sizes) LITE_ENSURE(size >= 0, flag, " may not hold ", size);
  return sizes;
}

std::vector<float> ParseReals(std::string_view text, std::string_view flag) {
  return ParseList<float>(text, flag, "numbers");
}

std::string Fixed(double value, int decimals) {
  std::array<char, 400> text{};
  std::snprintf(text.data(), text.size(), "%.*f", decimals, value);
  return text.data();
}

void PrintText(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stdout); }

void Note(const std::string& text) { std::fprintf(stderr, "oarlock: %s\n", text.c_str()); }

void Table::Add(std::vector<std::string> row) { rows_.push_back(std::move(row)); }

std::string ToString(const Table& table) {
  std::vector<size_t> widths;
  for (const auto& row : table.rows_) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const auto& row : table.rows_) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - row[i].size(), ' ');
      line += (i < table.numeric_columns_ ? padding + row[i] : row[i] + padding) + "  ";
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

}  // namespace lite::cli
