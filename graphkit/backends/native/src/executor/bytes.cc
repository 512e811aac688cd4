// Numbers from the bytes of strings.
#include "step.h"

namespace graphkit {
namespace {

// The bytes are in this machine's order.
const Op decode_raw("DecodeRaw", [](Step& s) {
  const Tensor& strings = s.array(0);
  require(strings.type == Type::kStrings && strings.is_dense() && strings.size(), "there must be strings");
  acquire_interpreter();
  PyObject* const* items = strings.as<PyObject*>();
  const auto length_of = [&](Index i) { return PyBytes_Check(items[i]) ? PyBytes_Size(items[i]) : -1; };
  const Type type = Type(s.attr(0));
  const Index length = length_of(0);
  require(length >= 0 && length % bytes_of(type) == 0, "a string must hold whole numbers");
  const Tensor y = Tensor::empty(type, strings.shape + Sizes{length / bytes_of(type)});
  for (Index i = 0, count = strings.size(); i < count; i++) {
    require(length_of(i) == length, "the strings must be of one length");
    std::memcpy(y.data + i * length, PyBytes_AsString(items[i]), length);
  }
  s.give(y);
});

}  // namespace
}  // namespace graphkit
