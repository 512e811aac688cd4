// A formula of elementwise steps over arrays that broadcast, run on a block at a time. Each step stores its
// result, in memory that stays in the cache, so the numbers are those of separate ops.
#include "../scratch.h"
#include "loops.h"
#include "step.h"

namespace graphkit {
namespace {

// As in backends/native/executor/formulas.py.
constexpr Index kMostInputs = 24, kMostValues = 128;
enum class Role { kPlain, kBias, kChannelBias, kRows };

constexpr Index kBlock = 512;
constexpr Index kLeastFetched = 1 << 19;  // Elements. Fewer are likely to be in a cache.

// Values are numbered: the inputs, and then the result of each step.
struct Formula {
  struct Value {
    Type type;
    Role role = Role::kPlain;
    const Loop* loop = nullptr;
    int operands[3] = {};
    int last_use = -1;  // The value that reads it last.
    int slot = 0, output = -1;
  };

  std::vector<Value> values;
  int inputs = 0, slots = 0;
  std::vector<int> outputs;
  std::vector<uint32_t> spans;  // Sets of inputs, each of which must broadcast to the whole shape.
  bool has_shape = false, can_fail = false;
  Sizes shape;  // That of the variables which it assigns.
  Index pitch = 0;
  double work = 0;

  explicit Formula(const Instruction& instruction) {
    Call numbers(Threads::own(1));
    numbers.parameters = instruction.attrs;
    inputs = int(instruction.inputs.size());
    require(inputs <= kMostInputs, "there are too many inputs");
    for (int i = 0; i < inputs; i++) {
      values.push_back(
          {Type(numbers.integer(0, int(Type::kBool))), Role(numbers.integer(0, int(Role::kRows)))});
    }
    for (Index steps = numbers.integer(0, kMostValues - inputs); steps > 0; steps--) read_step(numbers);
    for (size_t i = 0; i < instruction.outputs.size(); i++) {
      Value& value = values[outputs.emplace_back(numbers.integer(inputs, values.size() - 1))];
      require(std::exchange(value.output, int(i)) < 0, "a value is given twice");
    }
    spans.resize(numbers.integer(0, kMostValues));
    for (uint32_t& span : spans) span = numbers.integer(0, (1 << inputs) - 1);
    has_shape = numbers.flag();
    for (Index rank = has_shape ? numbers.integer(0, kMostRank) : 0; rank > 0; rank--) {
      shape.push_back(numbers.integer(0, Index{1} << 48));
    }
    assign_slots();
  }

 private:
  void read_step(Call& numbers) {
    const Loop& loop = loops()[numbers.integer(0, loops().size() - 1)];
    Value step = {loop.gives, Role::kPlain, &loop};
    for (int i = 0; i < loop.arity; i++) {
      Value& operand = values[step.operands[i] = numbers.integer(0, Index(values.size()) - 1)];
      require(operand.type == (loop.arity == 3 && !i ? Type::kBool : loop.takes),
              "an operand has another type");
      operand.last_use = int(values.size());
    }
    values.push_back(step);
    work += loop.work;
    can_fail |= std::string_view(loop.name) == "require";
  }

  // An input keeps its slot, as a scalar is spread over it only once.
  void assign_slots() {
    std::vector<int> idle;
    for (int i = 0; i < int(values.size()); i++) {
      Value& value = values[i];
      pitch = std::max(pitch, kBlock * bytes_of(value.type) + 4 * kLine);
      value.slot = idle.empty() ? slots++ : idle.back();
      if (!idle.empty()) idle.pop_back();
      for (int j = inputs; j <= i; j++) {
        if (std::max(values[j].last_use, j) == i) idle.push_back(values[j].slot);
      }
    }
  }
};

// An input as it lies over the whole shape.
struct Source {
  enum class Kind { kDense, kScalar, kStrided } kind;
  char* data;
  union {
    Runs runs;  // Set if it is strided.
  };

  Source() {}
};

class Sweep {
 public:
  Sweep(Step& s, const Formula& formula) : s_(s), f_(formula) {
    for (int i = 0; i < f_.inputs; i++) {
      const Tensor& x = s.array(i);
      require(x.type == f_.values[i].type, "an input has another type");
      if (f_.values[i].role == Role::kPlain && x.rank() && x.shape != shape_)
        shape_ = broadcast(shape_, x.shape);
    }
    require(!f_.has_shape || f_.shape == shape_, "the shape is not the variable's");
    size_ = shape_.volume();
    check_spans();
    choose_order();
  }

  void run() {
    Source sources[kMostInputs];
    for (int i = 0; i < f_.inputs; i++) find(i, sources[i]);
    char* targets[kMostValues];
    const std::vector<Tensor> results = allocate(sources, targets);
    s_.expect(size_ * f_.inputs / 2);
    std::atomic<bool> holds{true};
    const double work = kBlock * (f_.work + kMove * (f_.inputs + results.size()));
    s_.threads.share(ceil_div(size_, kBlock), work, [&](Index begin, Index end) {
      if (!sweep(sources, targets, begin * kBlock, std::min(size_, end * kBlock))) holds = false;
    });
    require(holds, "a check has failed");
    for (size_t i = 0; i < results.size(); i++) s_.give(results[i], i);
  }

 private:
  void check_spans() const {
    uint32_t whole = 0;
    for (int i = 0; i < f_.inputs; i++) whole |= uint32_t(s_.array(i).shape == shape_) << i;
    for (uint32_t span : f_.spans) {
      if (span & whole) continue;
      Sizes shape;
      for (int i = 0; i < f_.inputs; i++) {
        if (span >> i & 1 && f_.values[i].role == Role::kPlain) shape = broadcast(shape, s_.array(i).shape);
      }
      require(shape == shape_, "a value is smaller than the others");
    }
  }

  // The results lie in memory as the first whole input does, if that is a transposed array.
  void choose_order() {
    strides_ = dense_strides(shape_);
    for (int i = 0; i < f_.inputs && size_; i++) {
      const Tensor& x = s_.array(i);
      if (x.shape != shape_ || x.repeats()) continue;
      if (x.is_dense()) return;
      Sizes order;
      for (int axis = 0; axis < x.rank(); axis++) {
        order.insert(std::count_if(order.begin(), order.end(),
                                   [&](Index a) { return x.strides[a] >= x.strides[axis]; }),
                     axis);
      }
      if (x.transposed(order).is_dense()) order_ = order, strides_ = x.strides;
      return;
    }
  }

  void find(int i, Source& source) const {
    const Tensor& given = s_.array(i);
    const Role role = f_.values[i].role;
    const bool is_bias = role == Role::kBias || role == Role::kChannelBias;
    source.data = given.data;
    source.kind = given.shape == shape_ ? Source::Kind::kDense : Source::Kind::kScalar;
    if (!is_bias && (!given.rank() || (given.shape == shape_ && given.is_dense() && !order_.rank()))) return;
    Tensor x = given;
    if (is_bias || (role == Role::kRows && x.shape != shape_)) {
      const int axis = role == Role::kBias ? shape_.rank() - 1 : role == Role::kChannelBias;
      require(shape_.rank() >= 2 && x.shape == Sizes{shape_[axis]}, "a vector does not fit its axis");
      while (x.rank() < shape_.rank() - axis) x = x.expanded(1);
    }
    x = x.broadcast_to(shape_);
    if (order_.rank()) x = x.transposed(order_);
    const Runs& runs = *new (&source.runs) Runs(x.shape, dense_strides(x.shape), x.strides);
    const Index step = runs.shape.rank() == 1 ? runs.b[0] : -1;
    source.kind = step == 1   ? Source::Kind::kDense
                  : step == 0 ? Source::Kind::kScalar
                              : Source::Kind::kStrided;
  }

  // A result takes the memory of an input that no later step reads: a variable's new value that of its old
  // one.
  std::vector<Tensor> allocate(const Source* sources, char** targets) {
    std::vector<Tensor> results(f_.outputs.size());
    int chosen[kMostValues];
    uint32_t taken = 0;
    for (size_t o = 0; o < results.size(); o++) {
      const Formula::Value& value = f_.values[f_.outputs[o]];
      const auto fits = [&](int i) {
        const int place = s_.instruction.inputs[i];
        const bool is_own = o < s_.instruction.written.size() ? place == s_.instruction.written[o]
                                                              : !s_.run.is_variable(place);
        return is_own && !(taken >> i & 1) && sources[i].kind == Source::Kind::kDense &&
               f_.values[i].type == value.type && f_.values[i].last_use <= f_.outputs[o] &&
               s_.may_overwrite(i) && s_.array(i).size() == size_;
      };
      int& i = chosen[o] = f_.can_fail ? f_.inputs : 0;
      while (i < f_.inputs && !fits(i)) i++;
      if (i == f_.inputs) results[o] = s_.allocate(value.type, shape_);
      taken |= 1u << i;
    }
    for (size_t o = 0; o < results.size(); o++) {
      if (chosen[o] < f_.inputs) results[o] = s_.overwrite(chosen[o]);
      results[o].shape = shape_, results[o].strides = strides_;
      targets[o] = results[o].data;
    }
    return results;
  }

  bool sweep(const Source* sources, char* const* targets, Index begin, Index end) const {
    const Scratch scratch(f_.slots * f_.pitch / 4);
    const int count = int(f_.values.size());
    char* data[kMostValues];
    for (int i = 0; i < count; i++)
      data[i] = reinterpret_cast<char*>(scratch.data()) + f_.values[i].slot * f_.pitch;
    for (int i = 0; i < f_.inputs; i++) {
      if (sources[i].kind != Source::Kind::kScalar) continue;
      for_widths(f_.values[i].type, [&](auto zero) {
        using T = decltype(zero);
        std::fill_n(reinterpret_cast<T*>(data[i]), std::min(kBlock, end - begin),
                    T(*reinterpret_cast<T*>(sources[i].data)));
      });
    }
    // Between the steps, the inputs' next blocks are fetched a few lines at a time.
    const Index steps = count - f_.inputs, lines = size_ >= kLeastFetched ? kBlock / kLine : 0;
    const auto fetch = [&](Index at, Index step) GRAPHKIT_INLINED {
      for (int i = 0; i < f_.inputs; i++) {
        if (sources[i].kind != Source::Kind::kDense || f_.values[i].type != Type::kFloat32) continue;
        for (Index line = lines * step / steps; line < lines * (step + 1) / steps; line++) {
          __builtin_prefetch(sources[i].data + 4 * (at + line * kLine));
        }
      }
    };
    bool holds = true;
    for (Index at = begin; at < end; at += kBlock) {
      const Index used = std::min(kBlock, end - at);
      for (int i = 0; i < count; i++) {
        const Formula::Value& value = f_.values[i];
        const Index skipped = at * bytes_of(value.type);
        if (value.loop) {
          if (lines && steps > 1) fetch(at + kBlock, i - f_.inputs);
          if (value.output >= 0) data[i] = targets[value.output] + skipped;
          const void* operands[] = {data[value.operands[0]], data[value.operands[1]],
                                    data[value.operands[2]]};
          holds &= value.loop->function(operands, data[i], used);
        } else if (sources[i].kind == Source::Kind::kDense) {
          data[i] = sources[i].data + skipped;
        } else if (sources[i].kind == Source::Kind::kStrided && value.last_use >= 0) {
          copy_runs(sources[i].runs, value.type, data[i] - skipped, sources[i].data, at, used);
        }
      }
    }
    return holds;
  }

  Step& s_;
  const Formula& f_;
  Sizes shape_, strides_;
  Sizes order_;  // Of the axes in memory. It is empty for the usual one.
  Index size_;
};

const Op elementwise("Elementwise", [](const Instruction& instruction) -> Action {
  return [formula = Formula(instruction)](Step& s) { Sweep(s, formula).run(); };
});

}  // namespace
}  // namespace graphkit
