// Splits Chinese sentences into words with Baidu's LAC, all of them as one ragged batch.
//
// Usage: lac_segment MODEL_FOLDER < sentences.txt

#include <clocale>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <fstream>
#include <iostream>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

#include "lite/api/predictor.h"

namespace {

using Sentence = std::vector<std::string>;  // One character each.
using Table = std::unordered_map<std::string, std::string>;

std::runtime_error ErrorAt(const std::string& file, size_t line, const std::string& message) {
  return std::runtime_error(file + ", line " + std::to_string(line + 1) + ": " + message);
}

// The characters of each line.
std::vector<Sentence> ReadLines(std::istream& in, const std::string& file) {
  std::vector<Sentence> lines;
  for (std::string line; std::getline(in, line);) {
    if (line.starts_with("\uFEFF")) line.erase(0, 3);
    if (line.ends_with('\r')) line.pop_back();
    Sentence characters;
    for (size_t at = 0; at < line.size(); at += characters.back().size()) {
      const int size = std::mblen(&line[at], line.size() - at);
      if (size <= 0) throw ErrorAt(file, lines.size(), "this is not UTF-8; save the file as that");
      if (line[at] == '\r') throw ErrorAt(file, lines.size(), "end lines with LF or CRLF, not CR");
      characters.push_back(line.substr(at, size));
    }
    lines.push_back(characters);
  }
  return lines;
}

// Lines of a key, a tab and a value. With `inverse`, the value is what gets looked up.
Table ReadTable(const std::string& path, bool inverse = false) {
  std::ifstream file(path);
  if (!file) throw std::runtime_error("cannot open " + path);
  const std::vector<Sentence> lines = ReadLines(file, path);
  Table table;
  for (size_t i = 0; i < lines.size(); ++i) {
    std::vector<std::string> fields(1);
    for (const std::string& character : lines[i]) {
      if (character == "\t") {
        fields.emplace_back();
      } else {
        fields.back() += character;
      }
    }
    if (lines[i].empty()) continue;
    const bool padded = fields.back().size() > 1 && fields.back().find(' ') != std::string::npos;
    const bool whole = fields.size() == 2 && !fields[0].empty() && !fields[1].empty();
    if (!whole || padded) throw ErrorAt(path, i, "expected a key, a tab and a value");
    table[fields[inverse ? 1 : 0]] = fields[inverse ? 0 : 1];
  }
  return table;
}

class Segmenter {
 public:
  explicit Segmenter(const std::string& folder)
      : ids_(ReadTable(folder + "/word.dic", /*inverse=*/true)),
        simplified_(ReadTable(folder + "/q2b.dic")),
        tags_(ReadTable(folder + "/tag.dic")) {
    if (!ids_.contains("OOV")) throw std::runtime_error("word.dic has no entry for OOV");
    lite::Config config;
    config.set_model_dir(folder);
    predictor_ = lite::CreatePredictor(config);
  }

  void Print(const std::vector<Sentence>& sentences) {
    std::vector<int64_t> ids;
    lite::LoD::Level lengths;
    for (const Sentence& sentence : sentences) {
      for (const std::string& character : sentence) ids.push_back(IdOf(character));
      lengths.push_back(sentence.size());
    }

    // One row for each character, and no padding: the LoD says where each sentence ends.
    lite::Tensor* input = predictor_->GetInput(0);
    input->CopyFrom(lite::Tensor::From({std::ssize(ids), 1}, ids));
    input->set_lod(lite::LoD::FromLengths({lengths}));
    predictor_->Run();

    const int64_t* tag = predictor_->GetOutput(0)->data<int64_t>();
    for (const Sentence& sentence : sentences) {
      std::string line;
      bool parted = false;
      for (const std::string& character : sentence) {
        const bool blank = character == " " || character == "\t" || character == "\u3000";
        parted |= BeginsWord(*tag++) || blank;
        if (blank) continue;
        line += (parted && !line.empty() ? " / " : "") + character;
        parted = false;
      }
      std::cout << line << '\n';
    }
  }

 private:
  int64_t IdOf(const std::string& character) const {
    const auto simple = simplified_.find(character);
    const auto found = ids_.find(simple != simplified_.end() ? simple->second : character);
    const std::string& id = found != ids_.end() ? found->second : ids_.at("OOV");
    if (id.empty() || id.size() > 18 || id.find_first_not_of("0123456789") != std::string::npos) {
      throw std::runtime_error("word.dic has the id \"" + id + "\", which is not a number");
    }
    return std::stoll(id);
  }

  bool BeginsWord(int64_t tag) const {
    const auto found = tags_.find(std::to_string(tag));
    if (found == tags_.end()) throw std::runtime_error("tag.dic lacks tag " + std::to_string(tag));
    return found->second.ends_with("-B") || found->second.ends_with("-S");
  }

  Table ids_;
  Table simplified_;  // Traditional and full-width characters, and those that the model knows.
  Table tags_;
  std::shared_ptr<lite::Predictor> predictor_;
};

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc != 2) throw std::runtime_error("usage: lac_segment MODEL_FOLDER < sentences.txt");
    if (std::setlocale(LC_CTYPE, "C.UTF-8") == nullptr) {
      throw std::runtime_error("this system lacks the locale C.UTF-8");
    }
    Segmenter segmenter(argv[1]);
    segmenter.Print(ReadLines(std::cin, "the input"));
  } catch (const std::exception& error) {
    std::cerr << "lac_segment: " << error.what() << '\n';
    return 1;
  }
  return 0;
}
