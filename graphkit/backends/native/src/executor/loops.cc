#include "loops.h"

#include <cmath>

#include "../elementary.h"

#if defined(__clang__)
#define GRAPHKIT_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define GRAPHKIT_INDEPENDENT _Pragma("GCC ivdep")
#endif

namespace graphkit {
namespace {

enum class Flag : uint8_t {};  // NumPy's bool.

template <class T>
constexpr Type kTypeOf = std::is_same_v<T, float>     ? Type::kFloat32
                         : std::is_same_v<T, double>  ? Type::kFloat64
                         : std::is_same_v<T, int32_t> ? Type::kInt32
                         : std::is_same_v<T, int64_t> ? Type::kInt64
                         : std::is_same_v<T, uint8_t> ? Type::kUint8
                                                      : Type::kBool;

class Table {
 public:
  std::vector<Loop> entries;

  // A function without captures has no state, so its type stands for it.
  template <class T, class F>
  void unary(const char* name, F function) {
    static const F f = function;
    using R = decltype(f(T{}));
    entries.push_back(
        {name, 1, kTypeOf<T>, kTypeOf<R>, [](const void* const* operands, void* out, Index count) {
           const T* x = static_cast<const T*>(operands[0]);
           GRAPHKIT_INDEPENDENT for (Index i = 0; i < count; i++) static_cast<R*>(out)[i] = f(x[i]);
           return true;
         }});
  }

  template <class T, class F>
  void binary(const char* name, F function, double work = 4) {
    static const F f = function;
    using R = decltype(f(T{}, T{}));
    const Loop::Function loop = [](const void* const* operands, void* out, Index count) {
      const T *x = static_cast<const T*>(operands[0]), *y = static_cast<const T*>(operands[1]);
      GRAPHKIT_INDEPENDENT for (Index i = 0; i < count; i++) static_cast<R*>(out)[i] = f(x[i], y[i]);
      return true;
    };
    entries.push_back({name, 2, kTypeOf<T>, kTypeOf<R>, loop, work});
  }

  template <Vector (*f)(Vector)>
  void elementary(const char* name) {
    const Loop::Function loop = [](const void* const* operands, void* out, Index count) {
      for_vectors(
          count, [x = static_cast<const float*>(operands[0]), out](Index i, int lanes)
                     GRAPHKIT_INLINED { store(static_cast<float*>(out) + i, f(load(x + i, lanes)), lanes); });
      return true;
    };
    entries.push_back({name, 1, Type::kFloat32, Type::kFloat32, loop, 40});
  }

  template <class T>
  void for_any() {
    const Loop::Function where = [](const void* const* operands, void* out, Index count) {
      const uint8_t* chosen = static_cast<const uint8_t*>(operands[0]);
      const T *x = static_cast<const T*>(operands[1]), *y = static_cast<const T*>(operands[2]);
      GRAPHKIT_INDEPENDENT for (Index i = 0; i < count; i++) {
        const T first = x[i], second = y[i];
        static_cast<T*>(out)[i] = chosen[i] ? first : second;
      }
      return true;
    };
    entries.push_back({"where", 3, kTypeOf<T>, kTypeOf<T>, where});
    unary<T>("astype", [](T x) { return float(x); });
    unary<T>("astype", [](T x) { return double(x); });
    unary<T>("astype", [](T x) { return int32_t(x); });
    unary<T>("astype", [](T x) { return int64_t(x); });
    unary<T>("astype", [](T x) { return uint8_t(x); });
    unary<T>("astype", [](T x) { return Flag(x != T{}); });
    binary<T>("equal", [](T x, T y) { return Flag(x == y); });
    binary<T>("not_equal", [](T x, T y) { return Flag(x != y); });
  }

  template <class T>
  void for_numbers() {
    for_any<T>();
    binary<T>("add", [](T x, T y) { return x + y; });
    binary<T>("subtract", [](T x, T y) { return x - y; });
    binary<T>("multiply", [](T x, T y) { return x * y; });
    binary<T>("maximum", [](T x, T y) { return (x > y) | (x != x) ? x : y; });
    binary<T>("minimum", [](T x, T y) { return (x < y) | (x != x) ? x : y; });
    binary<T>("less", [](T x, T y) { return Flag(x < y); });
    binary<T>("less_equal", [](T x, T y) { return Flag(x <= y); });
    binary<T>("greater", [](T x, T y) { return Flag(x > y); });
    binary<T>("greater_equal", [](T x, T y) { return Flag(x >= y); });
    unary<T>("negative", [](T x) { return -x; });
    unary<T>("square", [](T x) { return x * x; });
  }

  template <class T>
  void for_floats() {
    for_numbers<T>();
    binary<T>("divide", [](T x, T y) { return x / y; }, 16);
    binary<T>("power", [](T x, T y) { return std::pow(x, y); }, 1000);
    unary<T>("absolute", [](T x) { return std::abs(x); });
    unary<T>("sqrt", [](T x) { return std::sqrt(x); });
    unary<T>("floor", [](T x) { return std::floor(x); });
    unary<T>("ceil", [](T x) { return std::ceil(x); });
    unary<T>("rint", [](T x) { return std::nearbyint(x); });
    unary<T>("isnan", [](T x) { return Flag(x != x); });
    unary<T>("isinf", [](T x) { return Flag(std::abs(x) == T(kInfinity)); });
    unary<T>("isfinite", [](T x) { return Flag(std::abs(x) < T(kInfinity)); });
  }

  // A divisor of 0 gives 0, as in NumPy. It and -1 would trap.
  template <class T>
  void for_integers() {
    for_numbers<T>();
    static constexpr auto rest = [](T x, T y) -> T { return y == 0 || y == -1 ? 0 : x % y; };
    static constexpr auto is_inexact = [](T x, T y) { return rest(x, y) && (x ^ y) < 0; };
    binary<T>("fmod", rest, 200);
    binary<T>("remainder", [](T x, T y) { return rest(x, y) + (is_inexact(x, y) ? y : 0); }, 200);
    binary<T>(
        "floor_divide", [](T x, T y) { return y == 0 || y == -1 ? x * y : x / y - is_inexact(x, y); }, 200);
    binary<T>("bitwise_xor", [](T x, T y) { return x ^ y; });
    unary<T>("absolute", [](T x) { return x < 0 ? -x : x; });
  }
};

std::vector<Loop> all_loops() {
  Table table;
  table.for_floats<float>(), table.for_floats<double>();
  table.for_integers<int32_t>(), table.for_integers<int64_t>();
  table.for_any<uint8_t>(), table.for_any<Flag>();
  table.binary<Flag>("bitwise_and", [](Flag x, Flag y) { return Flag((x != Flag{}) & (y != Flag{})); });
  table.binary<Flag>("bitwise_or", [](Flag x, Flag y) { return Flag((x != Flag{}) | (y != Flag{})); });
  table.unary<Flag>("logical_not", [](Flag x) { return Flag(x == Flag{}); });
  table.elementary<exponential>("exp");
  table.elementary<exponential_minus_one>("expm1");
  table.elementary<logarithm>("log");
  table.elementary<logarithm_of_one_plus>("log1p");
  table.elementary<hyperbolic_tangent>("Tanh");
  table.elementary<sigmoid>("Sigmoid");
  table.elementary<error_function>("Erf");
  table.entries.push_back(
      {"require", 1, Type::kBool, Type::kBool,
       [](const void* const* operands, void*, Index count) { return !std::memchr(operands[0], 0, count); }});
  return table.entries;
}

}  // namespace

const std::vector<Loop>& loops() {
  static const auto* all = new std::vector<Loop>(all_loops());  // Threads may outlive static objects.
  return *all;
}

}  // namespace graphkit
