// Oarlock's interface for C99, and for the languages that bind to C. See docs/c.md.
//
// A function that can fail returns a status, and oarlock_last_error then says why. No exception
// leaves it, and its handles still work afterwards. A null pointer is an error, unless it is called
// optional or comes with a count of 0. Each handle is for one thread at a time, except to cancel.

#ifndef OARLOCK_H
#define OARLOCK_H

// NOLINTBEGIN(modernize-use-using)

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct OarlockConfig OarlockConfig;        // What to load, and how to run it.
typedef struct OarlockPredictor OarlockPredictor;  // A model that is ready to run.
typedef struct OarlockGenerator OarlockGenerator;  // A language model that makes tokens.
typedef struct OarlockTensor OarlockTensor;        // Belongs to a predictor or a generator.

typedef int32_t OarlockStatus;
enum {
  OARLOCK_OK = 0,
  OARLOCK_INVALID = 1,      // The model, an input or an argument breaks a rule.
  OARLOCK_UNSUPPORTED = 2,  // It is valid, but this build cannot run it.
  OARLOCK_IO = 3,           // A file cannot be read.
  OARLOCK_LIMIT = 4,        // A limit of the config, or the machine's memory, was passed.
  OARLOCK_CANCELLED = 5     // The work was cancelled or passed its timeout.
};

typedef int32_t OarlockType;
enum {
  OARLOCK_ANY_TYPE = 0,  // Not declared, or not set yet.
  OARLOCK_FLOAT32 = 1,
  OARLOCK_FLOAT64 = 2,
  OARLOCK_FLOAT16 = 3,
  OARLOCK_INT8 = 4,
  OARLOCK_INT16 = 5,
  OARLOCK_INT32 = 6,
  OARLOCK_INT64 = 7,
  OARLOCK_UINT8 = 8,
  OARLOCK_UINT16 = 9,
  OARLOCK_UINT32 = 10,
  OARLOCK_UINT64 = 11,
  OARLOCK_BOOL = 12,  // A byte that is 0 or 1.
  OARLOCK_BFLOAT16 = 13,
  OARLOCK_INT4 = 14,  // Two to a byte, the first in the low bits.
  OARLOCK_UINT4 = 15
};

// MAJOR.MINOR.PATCH.
const char* oarlock_version(void);
// The message of the last call that failed on this thread. It lasts until another fails there.
const char* oarlock_last_error(void);

// Configs. The functions that create leave a null handle on failure, and those that destroy take
// one.

OarlockStatus oarlock_config_create(OarlockConfig** config);
void oarlock_config_destroy(OarlockConfig* config);
// "model_file" is a model's file or folder. The others are "param_file", "precision", "isa" and
// "tuning_file", and "plugin", "disable_kernels" and "valid_target", which add one item each time.
OarlockStatus oarlock_config_set_text(OarlockConfig* config, const char* option, const char* text);
// "threads", "seed" and "load_timeout_ms"; "skip_padding", "optimize" and "map_files", where 0 is
// off; and "max_file_bytes", "max_memory_bytes", "max_nodes", "max_nesting" and "max_rank".
OarlockStatus oarlock_config_set_number(OarlockConfig* config, const char* option, int64_t number);
// Copies a model from memory. `params` is for Paddle's combined weights.
OarlockStatus oarlock_config_set_model_buffer(OarlockConfig* config, const void* model,
                                              size_t model_bytes, const void* params,
                                              size_t params_bytes);
// Bounds an input's shape, so that memory is planned once. Kernels are picked for `opt`.
OarlockStatus oarlock_config_set_shape_range(OarlockConfig* config, const char* input,
                                             const int64_t* min, const int64_t* opt,
                                             const int64_t* max, size_t rank);

// Predictors.

// An input or output as the model declares it. The pointers last as long as the predictor.
typedef struct OarlockTensorInfo {
  const char* name;
  OarlockType type;
  int32_t rank;         // -1 if it is not declared.
  const int64_t* dims;  // -1 for a size that is not fixed.
} OarlockTensorInfo;

// The config may be changed or destroyed afterwards.
OarlockStatus oarlock_predictor_create(const OarlockConfig* config, OarlockPredictor** predictor);
// The clone shares the weights, may run at the same time, and may outlive the original.
OarlockStatus oarlock_predictor_clone(const OarlockPredictor* predictor, OarlockPredictor** clone);
void oarlock_predictor_destroy(OarlockPredictor* predictor);
// Both counts are optional.
OarlockStatus oarlock_predictor_count(const OarlockPredictor* predictor, size_t* inputs,
                                      size_t* outputs);
// `tensor` and `info` are optional. The tensor lasts as long as the predictor.
OarlockStatus oarlock_predictor_input(OarlockPredictor* predictor, size_t index,
                                      OarlockTensor** tensor, OarlockTensorInfo* info);
OarlockStatus oarlock_predictor_output(const OarlockPredictor* predictor, size_t index,
                                       const OarlockTensor** tensor, OarlockTensorInfo* info);
// A timeout of 0 means none.
OarlockStatus oarlock_predictor_run(OarlockPredictor* predictor, int64_t timeout_ms);
// Ends the run that is under way with OARLOCK_CANCELLED. For any thread.
OarlockStatus oarlock_predictor_cancel(OarlockPredictor* predictor);

// Tensors. Their elements are row-major.

// The pointers last until the tensor is set again or, for an output, until the next run.
typedef struct OarlockTensorView {
  OarlockType type;
  int32_t rank;
  const int64_t* dims;
  const void* data;
  size_t bytes;
  size_t lod_levels;
} OarlockTensorView;

// Copies the elements, which stay for later runs, and drops the LoD. `bytes` must fit the shape.
OarlockStatus oarlock_tensor_set(OarlockTensor* tensor, OarlockType type, const int64_t* dims,
                                 size_t rank, const void* data, size_t bytes);
// An error for an input that is not set, and for an output until a run has succeeded.
OarlockStatus oarlock_tensor_get(const OarlockTensor* tensor, OarlockTensorView* view);
// Adds an innermost level to the LoD: {0, 2, 5} makes two sequences of five rows. A run checks it.
OarlockStatus oarlock_tensor_add_lod(OarlockTensor* tensor, const uint64_t* offsets, size_t count);
// Level 0 is the outermost. The offsets last as long as a view does.
OarlockStatus oarlock_tensor_get_lod(const OarlockTensor* tensor, size_t level,
                                     const uint64_t** offsets, size_t* count);

// Generators. In a runtime that was tailored to no decoder, these give OARLOCK_UNSUPPORTED.

// All zeros are the defaults: the likeliest token each time, until one of the model's stop tokens.
typedef struct OarlockGenerateOptions {
  int64_t max_new_tokens;      // 0 for no limit.
  const int64_t* stop_tokens;  // Null for the model's own.
  size_t stop_token_count;
  const int64_t* suppress_tokens;  // Are never picked.
  size_t suppress_token_count;
  double temperature;  // Above 0, tokens are drawn from softmax(logits / temperature).
  int64_t top_k;       // Draws only from this many of the likeliest; 0 for all.
  double top_p;        // And from the fewest whose probabilities add up to this; 0 for all.
  uint64_t seed;       // Makes the draws repeat, if `has_seed` is not 0.
  int32_t has_seed;
  int32_t resume;  // If not 0, the prompt follows all the tokens so far.
} OarlockGenerateOptions;

// The config's model is a decoder's file, or the folder that holds it.
OarlockStatus oarlock_generator_create(const OarlockConfig* config, OarlockGenerator** generator);
void oarlock_generator_destroy(OarlockGenerator* generator);
// What the model needs besides tokens, such as the sound for its encoder. Set it before the start.
OarlockStatus oarlock_generator_input(OarlockGenerator* generator, const char* name,
                                      OarlockTensor** tensor);
// `options` is optional.
OarlockStatus oarlock_generator_start(OarlockGenerator* generator, const int64_t* prompt,
                                      size_t count, const OarlockGenerateOptions* options);
// Makes one token. It is -1 once the text has ended, and on failure.
OarlockStatus oarlock_generator_next(OarlockGenerator* generator, int64_t* token);
// Ends the start or the step that is under way with OARLOCK_CANCELLED. For any thread.
OarlockStatus oarlock_generator_cancel(OarlockGenerator* generator);

#ifdef __cplusplus
}
#endif

// NOLINTEND(modernize-use-using)

#endif  // OARLOCK_H
