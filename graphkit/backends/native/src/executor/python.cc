#include "python.h"

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#include <numpy/arrayobject.h>

namespace graphkit {
namespace {

thread_local PyThreadState* waiting = nullptr;  // Set while this thread runs without the lock.
thread_local std::vector<PyObject*> given_up;

constexpr int kNumpyTypes[] = {NPY_FLOAT32, NPY_FLOAT64, NPY_INT32, NPY_INT64,
                               NPY_UINT8,   NPY_BOOL,    NPY_OBJECT};

struct Held {
  PyObject base;
  Tensor tensor;
  PyObject* source;
};

PyTypeObject* held_type = nullptr;

Type type_of(PyArrayObject* array) {
  if (PyArray_NDIM(array) > kMostRank || !PyArray_ISALIGNED(array) || !PyArray_ISNOTSWAPPED(array)) {
    return Type::kObject;
  }
  const int number = PyArray_TYPE(array) == NPY_LONGLONG ? NPY_INT64 : PyArray_TYPE(array);
  const auto found = std::find(std::begin(kNumpyTypes), std::end(kNumpyTypes), number);
  return found == std::end(kNumpyTypes) ? Type::kObject : Type(found - kNumpyTypes);
}

Tensor owned_by(PyObject* object) {
  Tensor tensor = {std::make_shared<Storage>(), nullptr, Type::kObject, {}, {}};
  tensor.storage->owner = Py_NewRef(object);
  return tensor;
}

Tensor from_array(PyObject* object) {
  auto* array = reinterpret_cast<PyArrayObject*>(object);
  const Type type = type_of(array);
  if (type == Type::kObject) return owned_by(object);
  const Tensor* source = PyArray_BASE(array) ? held_by(PyArray_BASE(array)) : nullptr;
  Tensor tensor = {(source ? *source : owned_by(object)).storage, PyArray_BYTES(array), type, {}, {}};
  for (int i = 0; i < PyArray_NDIM(array); i++) {
    tensor.shape.push_back(PyArray_DIM(array, i));
    tensor.strides.push_back(PyArray_STRIDE(array, i) / bytes_of(type));
  }
  return tensor;
}

// It is read-only, unless it shows another array that is not.
Object to_array(const Tensor& tensor) {
  npy_intp shape[kMostRank], strides[kMostRank];
  for (int i = 0; i < tensor.rank(); i++) {
    shape[i] = tensor.shape[i], strides[i] = tensor.strides[i] * bytes_of(tensor.type);
  }
  PyObject* owner = tensor.storage->owner;
  auto* shown = reinterpret_cast<PyArrayObject*>(owner);
  if (owner && PyArray_BYTES(shown) == tensor.data && PyArray_NDIM(shown) == tensor.rank() &&
      std::equal(shape, shape + tensor.rank(), PyArray_DIMS(shown)) &&
      std::equal(strides, strides + tensor.rank(), PyArray_STRIDES(shown))) {
    return Object::borrowed(owner);
  }
  const int flags = owner ? PyArray_FLAGS(shown) & NPY_ARRAY_WRITEABLE : 0;
  Object array(PyArray_NewFromDescr(&PyArray_Type, PyArray_DescrFromType(kNumpyTypes[int(tensor.type)]),
                                    tensor.rank(), shape, strides, tensor.data, flags, nullptr));
  PyObject* base = owner ? Py_NewRef(owner) : hold(tensor).release();
  if (PyArray_SetBaseObject(reinterpret_cast<PyArrayObject*>(array.get()), base)) throw PythonError();
  return array;
}

void free_held(PyObject* self) {
  reinterpret_cast<Held*>(self)->tensor.~Tensor();
  Py_XDECREF(reinterpret_cast<Held*>(self)->source);
  PyObject_Free(self);
  Py_DECREF(reinterpret_cast<PyObject*>(held_type));
}

PyObject* held_array(PyObject* self, PyObject*, PyObject* keywords) try {
  Object array = to_array(*held_by(self));
  if (!keywords || PyDict_GetItemString(keywords, "copy") != Py_True) return array.release();
  return PyArray_Copy(reinterpret_cast<PyArrayObject*>(array.get()));
} catch (const PythonError&) {
  return nullptr;
}

PyObject* held_attribute(PyObject* self, void* name) try {
  return PyObject_GetAttrString(to_array(*held_by(self)).get(), static_cast<const char*>(name));
} catch (const PythonError&) {
  return nullptr;
}

PyObject* held_source(PyObject* self, void*) {
  PyObject* source = reinterpret_cast<Held*>(self)->source;
  return Py_NewRef(source ? source : self);
}

PyGetSetDef forwarded(const char* name) {
  return {name, held_attribute, nullptr, nullptr, const_cast<char*>(name)};
}

}  // namespace

void give_up(PyObject* object) {
  if (waiting) {
    given_up.push_back(object);
  } else if (Py_IsInitialized()) {  // Or else this is a daemon thread that is being ended.
    Py_DECREF(object);
  }
}

void release_interpreter() {
  if (!waiting) waiting = PyEval_SaveThread();
}

void acquire_interpreter() {
  if (!waiting) return;
  PyEval_RestoreThread(waiting);
  waiting = nullptr;
  for (PyObject* object : std::exchange(given_up, {})) Py_DECREF(object);
}

Index Object::size() const {
  const Index count = PyTuple_Size(get());
  if (count < 0) throw PythonError();
  return count;
}

double Object::number() const {
  const double value = PyFloat_AsDouble(get());
  if (value == -1 && PyErr_Occurred()) throw PythonError();
  return value;
}

std::string Object::text() const {
  const char* characters = PyUnicode_AsUTF8AndSize(get(), nullptr);
  if (!characters) throw PythonError();
  return characters;
}

Object hold(const Tensor& tensor, PyObject* source) {
  Object held(PyType_GenericAlloc(held_type, 0));
  new (&reinterpret_cast<Held*>(held.get())->tensor) Tensor(tensor);
  reinterpret_cast<Held*>(held.get())->source = Py_XNewRef(source);
  return held;
}

const Tensor* held_by(PyObject* object) {
  return Py_TYPE(object) == held_type ? &reinterpret_cast<Held*>(object)->tensor : nullptr;
}

Tensor to_tensor(PyObject* object, PyObject* host) {
  if (PyArray_CheckExact(object)) return from_array(object);
  if (const Tensor* tensor = held_by(object)) return *tensor;
  if (object == Py_None) return {};
  static const Name adopt("adopt");
  const Object plain = Object::borrowed(host).call(adopt, Object::borrowed(object));
  if (PyArray_CheckExact(plain.get())) return from_array(plain.get());
  if (plain.get() == object) return owned_by(object);
  return Tensor::list(plain.map([&](const Object& item) { return to_tensor(item.get(), host); }));
}

Object to_object(const Tensor& tensor, PyObject* host) {
  if (tensor.is_array()) return to_array(tensor);
  if (tensor.type != Type::kList) return Object::borrowed(tensor.storage ? tensor.storage->owner : Py_None);
  Object items(PyList_New(0));
  for (const Tensor& item : tensor.storage->items) {
    if (PyList_Append(items.get(), to_object(item, host).get())) throw PythonError();
  }
  static const Name as_list("as_list");
  return Object::borrowed(host).call(as_list, items);
}

bool start_executor() {
  if (PyArray_ImportNumPyAPI() < 0) return false;
  static PyMethodDef methods[] = {
      {"__array__", PyCFunction(reinterpret_cast<void (*)()>(held_array)), METH_VARARGS | METH_KEYWORDS, ""},
      {}};
  static PyGetSetDef attributes[] = {forwarded("shape"),
                                     forwarded("dtype"),
                                     forwarded("nbytes"),
                                     {"source", held_source, nullptr, nullptr, nullptr},
                                     {}};
  static PyType_Slot slots[] = {{Py_tp_dealloc, reinterpret_cast<void*>(free_held)},
                                {Py_tp_methods, methods},
                                {Py_tp_getset, attributes},
                                {}};
  static PyType_Spec spec = {"graphkit.Held", sizeof(Held), 0, Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
  held_type = reinterpret_cast<PyTypeObject*>(PyType_FromSpec(&spec));
  return held_type;
}

}  // namespace graphkit
