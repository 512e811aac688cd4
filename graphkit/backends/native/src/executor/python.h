// The executor's dealings with Python: its lock, its objects, and NumPy's arrays.
#pragma once

#include <Python.h>

#include "tensor.h"

namespace graphkit {

struct PythonError {};  // The interpreter holds the exception.

// Drops a reference, now or when this thread next holds the interpreter's lock.
void give_up(PyObject* object);

// Each does nothing if that has been done. No destructor takes the lock back: at the interpreter's exit that
// ends a daemon thread by unwinding it.
void release_interpreter();
void acquire_interpreter();

// An attribute's name. Make it static, as it is never freed.
struct Name {
  PyObject* const text;
  explicit Name(const char* characters) : text(PyUnicode_InternFromString(characters)) {}
};

// A new reference.
class Object {
 public:
  Object() = default;
  explicit Object(PyObject* object) : object_(object) {
    if (!object) throw PythonError();
  }
  static Object borrowed(PyObject* object) { return Object(Py_XNewRef(object)); }

  PyObject* get() const { return object_.get(); }
  PyObject* release() { return object_.release(); }
  Object attribute(const Name& name) const { return Object(PyObject_GetAttr(get(), name.text)); }
  template <class... Arguments>
  Object call(const Name& method, const Arguments&... arguments) const {
    return Object(PyObject_CallMethodObjArgs(get(), method.text, arguments.get()..., nullptr));
  }

  // For a tuple.
  Index size() const;
  Object operator[](Index i) const { return borrowed(PyTuple_GetItem(get(), i)); }
  template <class Convert>
  auto map(Convert convert) const {
    std::vector<decltype(convert(*this))> found;
    for (Index i = 0, count = size(); i < count; i++) found.push_back(convert((*this)[i]));
    return found;
  }

  double number() const;
  std::string text() const;

  template <class T = double>
  std::vector<T> numbers() const {
    return map([](const Object& item) { return T(item.number()); });
  }

 private:
  struct GiveUp {
    void operator()(PyObject* object) const { give_up(object); }
  };
  std::unique_ptr<PyObject, GiveUp> object_;
};

// `host.adopt(object)` gives an array or a Python list for what is neither, and `host.as_list` the way back.
Tensor to_tensor(PyObject* object, PyObject* host);
Object to_object(const Tensor& tensor, PyObject* host);

// A variable's value as the session's store holds it. Each reader gets an array of its own from it, so the
// executor knows when there is none. Its attribute `source` is the array that it shows, such as XLA's.
Object hold(const Tensor& tensor, PyObject* source = nullptr);
const Tensor* held_by(PyObject* object);  // Null for any other object.

// The module's functions. `start_executor` comes first, and gives false after an error.
bool start_executor();
PyObject* build_program(PyObject*, PyObject* description);
PyObject* run_program(PyObject*, PyObject* arguments);
PyObject* list_loops(PyObject*, PyObject*);

}  // namespace graphkit
