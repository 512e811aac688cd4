// The Python module. It is built once for each instruction set, under the name GRAPHKIT_LEVEL.
#include <Python.h>

#include <deque>

#include "executor/python.h"
#include "xla.h"

namespace graphkit {
namespace {

// Keeps the memory of some arrays in place while the interpreter runs other threads.
class Views {
 public:
  ~Views() {
    for (Py_buffer& view : views_) PyBuffer_Release(&view);
  }

  std::vector<Buffer> of(PyObject* tuple, int flags) {
    std::vector<Buffer> buffers;
    for (Py_ssize_t i = 0; i < PyTuple_Size(tuple); i++) {
      Py_buffer& view = views_.emplace_back();
      if (PyObject_GetBuffer(PyTuple_GetItem(tuple, i), &view, flags)) throw PythonError();
      buffers.push_back({view.buf, view.len});
    }
    return buffers;
  }

 private:
  std::deque<Py_buffer> views_;
};

PyObject* run(PyObject*, PyObject* args) {
  const char* kernel;
  unsigned short threads;
  PyObject *inputs, *outputs, *parameters;
  if (!PyArg_ParseTuple(args, "sO!O!O!H", &kernel, &PyTuple_Type, &inputs, &PyTuple_Type, &outputs,
                        &PyTuple_Type, &parameters, &threads)) {
    return nullptr;
  }
  Views views;
  std::exception_ptr failure;
  try {
    Call call(Threads::own(threads));
    call.inputs = views.of(inputs, PyBUF_C_CONTIGUOUS);
    call.outputs = views.of(outputs, PyBUF_C_CONTIGUOUS | PyBUF_WRITABLE);
    for (Py_ssize_t i = 0; i < PyTuple_Size(parameters); i++) {
      call.parameters.push_back(PyFloat_AsDouble(PyTuple_GetItem(parameters, i)));
      if (PyErr_Occurred()) return nullptr;
    }
    release_interpreter();
    try {
      Kernel::run(kernel, call);
    } catch (const std::exception&) {
      failure = std::current_exception();
    }
    acquire_interpreter();
    if (failure) std::rethrow_exception(failure);
  } catch (const PythonError&) {
    return nullptr;
  } catch (const std::bad_alloc&) {
    return PyErr_NoMemory();
  } catch (const std::exception& error) {
    return PyErr_Format(PyExc_ValueError, "%s: %s", kernel, error.what());
  }
  return Py_BuildValue("");
}

PyObject* handler(PyObject*, PyObject*) { return PyCapsule_New(xla_handler(), nullptr, nullptr); }

PyObject* features(PyObject*, PyObject*) {
#if defined(__x86_64__)
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  const bool avx512 = avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw");
  const bool bfloat16 = __builtin_cpu_supports("avx512bf16");
  // The instruction is known to beat two multiply-adds only on AMD's processors.
  const bool pairs = kLanes == 16 && bfloat16 && __builtin_cpu_is("amd");
  return Py_BuildValue("{sisisisi}", "avx2", avx2, "avx512", avx512, "bfloat16", bfloat16, "pairs", pairs);
#else
  return PyDict_New();
#endif
}

PyMethodDef methods[] = {
    {"run", run, METH_VARARGS, "run(kernel, inputs, outputs, parameters, threads) fills the outputs."},
    {"handler", handler, METH_NOARGS, "The capsule to register with XLA."},
    {"features", features, METH_NOARGS, "Whether this processor has each instruction set."},
    {"build_program", build_program, METH_VARARGS, "(host, constants, variables, registers, body)"},
    {"run_program", run_program, METH_VARARGS,
     "(program, host, frame, arguments, threads, seconds) gives results and work."},
    {"loops", list_loops, METH_NOARGS, "The name, operand type and result type of each loop of formulas."},
    {},
};

#define GRAPHKIT_QUOTED(level) #level
#define GRAPHKIT_NAME(level) "_" GRAPHKIT_QUOTED(level)
PyModuleDef module = {
    PyModuleDef_HEAD_INIT, GRAPHKIT_NAME(GRAPHKIT_LEVEL), nullptr, -1, methods, {}, {}, {}, {}};

}  // namespace
}  // namespace graphkit

#define GRAPHKIT_JOIN(a, b) a##b
#define GRAPHKIT_INIT(level) GRAPHKIT_JOIN(PyInit__, level)
PyMODINIT_FUNC GRAPHKIT_INIT(GRAPHKIT_LEVEL)() {
  return graphkit::start_executor() ? PyModule_Create(&graphkit::module) : nullptr;
}
