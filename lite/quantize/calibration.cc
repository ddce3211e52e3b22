#include "lite/quantize/calibration.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace lite::quantizer {
namespace {

// The mean at each index of one axis.
class AxisMeans {
 public:
  void Add(const Tensor& tensor, int axis) {
    if (axis < 0 || axis >= tensor.rank() || tensor.numel() == 0) return;
    const int64_t size = tensor.dims()[axis];
    const int64_t inner = tensor.dims().count(axis + 1);
    if (count_ == 0) sums_.resize(size);
    varies_ |= std::ssize(sums_) != size;
    if (varies_) return;
    const auto* x = tensor.data<float>();
    for (int64_t outer = 0; outer < tensor.dims().count(0, axis); ++outer) {
      for (double& sum : sums_) {
        for (const float* end = x + inner; x != end; ++x) sum += *x;
      }
    }
    count_ += tensor.numel() / size;
  }

  std::vector<double> Get() const {
    std::vector<double> means = varies_ ? std::vector<double>() : sums_;
    for (double& mean : means) mean /= static_cast<double>(count_);
    return means;
  }

 private:
  std::vector<double> sums_;
  int64_t count_ = 0;
  bool varies_ = false;
};

class Observer {
 public:
  void Bound(const Tensor& tensor, const std::string& name) {
    float peak = 0;
    for (const float x : tensor.values<float>()) {
      LITE_ENSURE(std::isfinite(x), "value \"", name, "\" holds ", x,
                  ", so it cannot be quantised");
      low_ = std::min(low_, x);
      high_ = std::max(high_, x);
      peak = std::max(peak, std::abs(x));
    }
    if (peak > 0) log_peaks_.push_back(std::log(peak));
    channels_.Add(tensor, 1);
    columns_.Add(tensor, tensor.rank() - 1);
  }

  // After Bound has seen every sample. Zeros are left out, since every interval holds them exactly.
  void Count(const Tensor& tensor) {
    if (low_ == high_) return;
    const double per_unit = kBins / (double{high_} - low_);
    for (const float x : tensor.values<float>()) {
      const double bin = std::clamp<double>((double{x} - low_) * per_unit, 0, kBins - 1);
      if (x != 0 && std::isfinite(x)) ++counts_[static_cast<size_t>(bin)];
    }
  }

  Statistics Conclude() const {
    Statistics best = {low_, high_, channels_.Get(), columns_.Get()};
    double least = std::numeric_limits<double>::infinity();
    // Each end in turn gives up to three quarters of its reach.
    for (const bool upper : {true, false}) {
      for (int percent = 100; percent >= 25; --percent) {
        const float part = static_cast<float>(percent) / 100;
        const float low = upper ? best.low : low_ * part;
        const float high = upper ? high_ * part : best.high;
        if (const double error = SquaredError(low, high); error < least) {
          least = error;
          best.low = low;
          best.high = high;
        }
      }
    }
    const float headroom = Headroom();
    best.low *= headroom;
    best.high *= headroom;
    return best;
  }

 private:
  static constexpr size_t kBins = 2048;
  // Clipping errs to one side, so unlike rounding it does not average out in the next layer's sums.
  static constexpr double kClippingWeight = 8;

  // Few values do not show the tail, so other inputs will pass the peaks of all the samples. This
  // allows for one more standard deviation of those, and at most doubles the range.
  float Headroom() const {
    if (std::reduce(counts_.begin(), counts_.end()) > 1e5) return 1;
    const auto count = static_cast<float>(log_peaks_.size());
    const float mean = std::reduce(log_peaks_.begin(), log_peaks_.end()) / std::max(count, 1.0F);
    float variance = 0;
    for (const float x : log_peaks_) variance += (x - mean) * (x - mean) / count;
    return std::max(-low_, high_) < 1e30F ? std::min(std::exp(std::sqrt(variance)), 2.0F) : 1;
  }

  double SquaredError(double low, double high) const {
    const double step = (high - low) / 255;
    double error = 0;
    for (size_t bin = 0; bin < kBins; ++bin) {
      const double x = low_ + (static_cast<double>(bin) + 0.5) * (double{high_} - low_) / kBins;
      const double clipped = x - std::clamp(x, low, high);
      error += counts_[bin] * (kClippingWeight * clipped * clipped + step * step / 12);
    }
    return error;
  }

  float low_ = 0;
  float high_ = 0;
  std::vector<double> counts_ = std::vector<double>(kBins);
  std::vector<float> log_peaks_;
  AxisMeans channels_;
  AxisMeans columns_;
};

std::string NameOfSample(const CalibrationSamples& samples, size_t index) {
  return StrCat("calibration sample ", index + 1,
                samples.name ? StrCat(" (", samples.name(index), ")") : "");
}

}  // namespace

void RunSample(const CalibrationSamples& samples, size_t index, Predictor& predictor,
               std::string_view task) {
  try {
    samples.feed(index, predictor);
    predictor.Run();
  } catch (const Error& error) {
    throw error.In(NameOfSample(samples, index));
  }
  if (samples.progress) samples.progress(task, index + 1);
}

std::shared_ptr<Predictor> Watch(Graph graph, const std::vector<ValueId>& values, Config config) {
  graph.outputs().clear();
  for (const ValueId id : values) graph.AddOutput(StrCat(graph.outputs().size()), id);
  config.set_graph(graph);
  return CreatePredictor(config);
}

std::vector<Statistics> Calibrate(const Graph& graph, const std::vector<ValueId>& values,
                                  const CalibrationSamples& samples, const Config& config) {
  const std::shared_ptr<Predictor> predictor = Watch(graph, values, config);
  std::vector<Observer> observers(values.size());
  for (size_t sample = 0; sample < samples.count; ++sample) {
    RunSample(samples, sample, *predictor, "finding ranges");
    for (size_t i = 0; i < values.size(); ++i) {
      try {
        observers[i].Bound(*predictor->GetOutput(i), graph.value(values[i]).name);
      } catch (const Error& error) {
        throw error.In(NameOfSample(samples, sample));
      }
    }
  }
  for (size_t sample = 0; sample < samples.count; ++sample) {
    RunSample(samples, sample, *predictor, "counting values");
    for (size_t i = 0; i < values.size(); ++i) observers[i].Count(*predictor->GetOutput(i));
  }
  std::vector<Statistics> statistics;
  statistics.reserve(observers.size());
  for (const Observer& observer : observers) statistics.push_back(observer.Conclude());
  return statistics;
}

}  // namespace lite::quantizer
