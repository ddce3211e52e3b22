// Prints the likeliest class of a grey picture, and its score.
//
// Usage: classify MODEL PICTURE.pgm

#include <stdio.h>
#include <stdlib.h>

#include "oarlock.h"

// Reads a binary PGM file of 8 bits as numbers from 0 to 1, for the caller to free. Null on
// failure.
static float* read_picture(const char* path, int* height, int* width) {
  FILE* file = fopen(path, "rb");
  if (file == NULL) return NULL;
  float* pixels = NULL;
  int white = 0;
  if (fscanf(file, "P5 %4d %4d %4d%*c", width, height, &white) == 3 && white == 255 && *width > 0 &&
      *height > 0) {
    pixels = malloc(sizeof(float) * *height * *width);
  }
  for (int i = 0; pixels != NULL && i < *height * *width; ++i) pixels[i] = fgetc(file) / 255.0F;
  if (feof(file) || ferror(file)) {
    free(pixels);
    pixels = NULL;
  }
  fclose(file);
  return pixels;
}

static OarlockStatus load(const char* model, OarlockPredictor** predictor) {
  OarlockConfig* config = NULL;
  OarlockStatus status = oarlock_config_create(&config);
  if (!status) status = oarlock_config_set_text(config, "model_file", model);
  if (!status) status = oarlock_config_set_number(config, "threads", 2);
  if (!status) status = oarlock_predictor_create(config, predictor);
  oarlock_config_destroy(config);
  return status;
}

static OarlockStatus run(OarlockPredictor* predictor, const float* pixels, int height, int width,
                         OarlockTensorView* scores) {
  const int64_t dims[] = {1, 1, height, width};
  const size_t bytes = sizeof(float) * height * width;
  OarlockTensor* input = NULL;
  const OarlockTensor* output = NULL;
  OarlockStatus status = oarlock_predictor_input(predictor, 0, &input, NULL);
  if (!status) status = oarlock_tensor_set(input, OARLOCK_FLOAT32, dims, 4, pixels, bytes);
  if (!status) status = oarlock_predictor_run(predictor, 0);
  if (!status) status = oarlock_predictor_output(predictor, 0, &output, NULL);
  if (!status) status = oarlock_tensor_get(output, scores);
  return status;
}

static void print_best(const float* scores, size_t count) {
  size_t best = 0;
  for (size_t i = 1; i < count; ++i) {
    if (scores[i] > scores[best]) best = i;
  }
  printf("%zu %g\n", best, scores[best]);
}

int main(int argc, char** argv) {
  int height = 0;
  int width = 0;
  float* pixels = argc == 3 ? read_picture(argv[2], &height, &width) : NULL;
  OarlockPredictor* predictor = NULL;
  OarlockTensorView scores;
  const char* error = NULL;
  if (pixels == NULL) {
    error = "give a model, and a picture as a binary PGM file";
  } else if (load(argv[1], &predictor) || run(predictor, pixels, height, width, &scores)) {
    error = oarlock_last_error();
  } else if (scores.type != OARLOCK_FLOAT32 || scores.bytes == 0) {
    error = "the model gives no float32 scores";
  } else {
    print_best(scores.data, scores.bytes / sizeof(float));
  }
  if (error != NULL) fprintf(stderr, "classify: %s\n", error);
  oarlock_predictor_destroy(predictor);
  free(pixels);
  return error != NULL;
}
