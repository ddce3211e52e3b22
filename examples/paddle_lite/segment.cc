// Splits Chinese sentences into words with Baidu's LAC, all of them as one batch with a LoD.
//
// Usage: segment MODEL_FOLDER WORD.dic SENTENCE...

#include <fstream>
#include <iostream>
#include <map>
#include <stdexcept>

#include "paddle_api.h"
#include "paddle_use_kernels.h"
#include "paddle_use_ops.h"
#include "paddle_use_passes.h"

using namespace paddle::lite_api;  // NOLINT(google-build-using-namespace)

namespace {

enum Tag : int64_t { kBegin, kInside, kEnd, kSingle };

// Lines of an id, a tab and a character.
std::map<std::string, int64_t> ReadIds(const std::string& path) {
  std::map<std::string, int64_t> ids;
  std::ifstream file(path);
  int64_t id = 0;
  for (std::string character; file >> id && file.get() == '\t' && std::getline(file, character);) {
    ids[character] = id;
  }
  // NOLINTNEXTLINE(readability-container-contains): this is C++11.
  if (!file.eof() || ids.count("OOV") == 0) {
    throw std::runtime_error(path + " is not LAC's word.dic");
  }
  return ids;
}

void AppendCharacters(const std::string& utf8, std::vector<std::string>& characters) {
  for (size_t i = 0; i < utf8.size(); ++i) {
    if (i == 0 || (utf8[i] & 0xC0) != 0x80) characters.emplace_back();
    characters.back() += utf8[i];
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 4) throw std::runtime_error("usage: segment MODEL_FOLDER WORD.dic SENTENCE...");
  CxxConfig config;
  config.set_model_dir(argv[1]);
  config.set_valid_places({Place{TARGET(kARM), PRECISION(kFloat)},
                           Place{TARGET(kX86), PRECISION(kFloat)},
                           Place{TARGET(kHost), PRECISION(kInt64)}});
  const auto predictor = CreatePaddlePredictor<CxxConfig>(config);

  std::vector<std::string> characters;
  std::vector<uint64_t> offsets = {0};
  for (int i = 3; i < argc; ++i) {
    AppendCharacters(argv[i], characters);
    offsets.push_back(characters.size());
  }
  const auto input = predictor->GetInput(0);
  input->Resize({static_cast<int64_t>(characters.size()), 1});
  input->SetLoD({offsets});
  const std::map<std::string, int64_t> ids = ReadIds(argv[2]);
  int64_t* id = input->mutable_data<int64_t>();
  for (const std::string& character : characters) {
    const auto known = ids.find(character);
    *id++ = known != ids.end() ? known->second : ids.at("OOV");
  }
  predictor->Run();

  const auto output = predictor->GetOutput(0);
  const int64_t* tags = output->data<int64_t>();
  const std::vector<uint64_t> ends = output->lod().at(0);
  for (size_t sentence = 0; sentence + 1 < ends.size(); ++sentence) {
    for (uint64_t i = ends[sentence]; i < ends[sentence + 1]; ++i) {
      const bool begins_word = tags[i] == kBegin || tags[i] == kSingle;
      std::cout << (begins_word && i != ends[sentence] ? " / " : "") << characters[i];
    }
    std::cout << '\n';
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << "segment: " << error.what() << '\n';
  return 1;
}
