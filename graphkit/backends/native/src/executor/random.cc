// TensorFlow's random numbers, as ops/random.py draws them. Python sets a stretch of the stream aside for
// each.
#include <array>
#include <cmath>

#include "step.h"

namespace graphkit {
namespace {

using Block = std::array<uint32_t, 4>;

struct Stream {
  uint64_t state[3];  // The key, and the high and low halves of the counter.

  Stream(Step& s, Index count) {
    s.is_committed = true;
    const Object found =
        s.run.ask(Run::Question::kReserve, s.instruction, [&] { return Object(PyLong_FromLongLong(count)); });
    for (int i = 0; i < 3; i++) state[i] = PyLong_AsUnsignedLongLongMask(found[i].get());
    s.expect(count);
  }

  Block block(uint64_t offset) const {
    const uint64_t low = state[2] + offset;
    Block words = {uint32_t(low), uint32_t(low >> 32), uint32_t(state[1]), uint32_t(state[1] >> 32)};
    for (uint32_t round = 0; round < 10; round++) {
      const uint64_t p = uint64_t{0xD2511F53} * words[0], q = uint64_t{0xCD9E8D57} * words[2];
      words = {uint32_t(q >> 32 ^ words[1] ^ (state[0] + round * 0x9E3779B9)), uint32_t(q),
               uint32_t(p >> 32 ^ words[3] ^ ((state[0] >> 32) + round * 0xBB67AE85)), uint32_t(p)};
    }
    return words;
  }

  // By the Box-Muller transform.
  std::array<float, 4> normals(uint64_t offset) const {
    const Block words = block(offset);
    const auto uniform = [&](int i) { return float(words[i] & 0x7fffff) * 0x1p-23f; };
    std::array<float, 4> found;
    for (int i = 0; i < 4; i += 2) {
      const float radius = std::sqrt(-2 * std::log(std::max(uniform(i), 1e-7f)));
      const float angle = float(2 * M_PI * uniform(i + 1));
      found[i] = std::sin(angle) * radius, found[i + 1] = std::cos(angle) * radius;
    }
    return found;
  }
};

// Fills an array with the groups that `draw(stream, number)` gives.
template <class Draw>
void fill(Step& s, Type type, Draw draw) {
  const Tensor y = Tensor::empty(type, s.sizes(0));
  const Index count = y.size();
  const Stream stream(s, count);
  using Group = decltype(draw(stream, 0));
  constexpr Index width = std::tuple_size_v<Group>;
  s.threads.share(ceil_div(count, width), 256 * kMove, [&](Index begin, Index end) {
    for (Index i = begin; i < end; i++) {
      std::copy_n(draw(stream, i).begin(), std::min(width, count - i * width),
                  y.as<typename Group::value_type>() + i * width);
    }
  });
  s.give(y);
}

const Op uniform("RandomUniform", [](Step& s) {
  const Tensor y = Tensor::empty(Type::kFloat32, s.sizes(0));
  require(y.size(), "the kernel takes no empty array");
  Stream stream(s, y.size());
  s.call("uniform", {double(y.size())}, {{stream.state, sizeof stream.state}}, {y.buffer()});
  s.give(y);
});

const Op normal("RandomStandardNormal", [](Step& s) {
  fill(s, Type::kFloat32, [](const Stream& stream, Index i) { return stream.normals(i); });
});

// Each group reads its own stretch of the stream, and keeps the first numbers inside (-2, 2).
const Op truncated_normal("TruncatedNormal", [](Step& s) {
  fill(s, Type::kFloat32, [](const Stream& stream, Index i) {
    std::array<float, 4> kept;
    for (uint64_t offset = i * 256, count = 0; count < 4; offset++) {
      for (float x : stream.normals(offset)) {
        if (count < 4 && std::abs(x) < 2) kept[count++] = x;
      }
    }
    return kept;
  });
});

const Op uniform_integers("RandomUniformInt", [](Step& s) {
  const Index low = s.integer(1), high = s.integer(2);
  require(low < high && s.array(1).type == s.array(2).type, "the range is empty");
  const uint64_t span = uint64_t(high) - uint64_t(low);
  if (s.array(1).type == Type::kInt32) {
    return fill(s, Type::kInt32, [=](const Stream& stream, Index i) {
      Block words = stream.block(i);
      for (uint32_t& word : words) word = uint32_t(low + word % span);
      return words;
    });
  }
  fill(s, Type::kInt64, [=](const Stream& stream, Index i) {
    const Block words = stream.block(i);
    const auto number = [&](int j) { return low + (words[j] | uint64_t{words[j + 1]} << 32) % span; };
    return std::array<uint64_t, 2>{number(0), number(2)};
  });
});

}  // namespace
}  // namespace graphkit
