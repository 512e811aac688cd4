// Runs a program's instructions in order, and joins them to the session's variables and to Python's kernels.
#include <chrono>

#include "step.h"

namespace graphkit {
namespace {

constexpr double kPollSeconds = 0.01;
constexpr Index kLongestHold = 1024;  // Instructions, after which other threads get the interpreter.

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

struct Names {
  const Name store{"store"}, lock{"lock"}, acquire{"acquire"}, release{"release"}, values{"values"};
  const Name open{"open"}, old{"old"}, has_overwritten{"has_overwritten"};
};

const Names& names() {
  static const Names all;
  return all;
}

void check(int status) {
  if (status < 0) throw PythonError();
}

// The exception that the interpreter holds, which it then no longer does.
Object take_exception() {
  PyObject *type, *value, *traceback;
  PyErr_Fetch(&type, &value, &traceback);
  PyErr_NormalizeException(&type, &value, &traceback);
  if (traceback) PyException_SetTraceback(value, traceback);
  Py_XDECREF(type);
  Py_XDECREF(traceback);
  return Object(value);
}

[[noreturn]] void raise(Object exception) {
  PyObject* type = PyObject_Type(exception.get());
  PyObject* traceback = PyException_GetTraceback(exception.get());
  PyErr_Restore(type, exception.release(), traceback);
  throw PythonError();
}

}  // namespace

Run::Run(Program& program, PyObject* host, PyObject* frame, Index count)
    : threads(Threads::own(count)), program_(program), host_(host), frame_(frame) {
  if (!program.idle.empty()) {  // The interpreter's lock guards this.
    registers_ = std::move(program.idle.back());
    program.idle.pop_back();
  }
  registers_.resize(program.registers);
}

Object Run::operator()(const Object& arguments) {
  const Region& body = program_.body;
  require(arguments.size() == Index(body.params.size()), "the number of arguments is wrong");
  for (size_t i = 0; i < body.params.size(); i++) at(body.params[i]) = tensor(arguments[i]);
  std::vector<Tensor> results;
  try {
    execute(body, results);
  } catch (const PythonError&) {  // The transaction decides whether the writes so far stay.
    Object exception = take_exception();
    store_variables();
    raise(std::move(exception));
  } catch (const std::exception&) {
    store_variables();
    throw;
  }
  store_variables();
  program_.idle.push_back(std::move(registers_));
  Object found(PyList_New(results.size()));
  for (size_t i = 0; i < results.size(); i++)
    PyList_SetItem(found.get(), i, to_object(results[i], host_).release());
  return found;
}

void Run::execute(const Region& region, std::vector<Tensor>& results) {
  for (const Instruction& instruction : region.instructions) execute(instruction);
  results.clear();
  for (int place : region.results) results.push_back(at(place));
  for (int place : region.freed) at(place).clear();
}

void Run::execute(const Instruction& instruction) {
  if (seconds.empty()) return perform(instruction);
  const double start = now(), before = timed_;
  perform(instruction);
  const double own = now() - start - (timed_ - before);
  seconds.at(instruction.number) += own, timed_ += own;
}

void Run::perform(const Instruction& instruction) {
  if (instruction.uses_variables && held_.empty()) load_variables();
  if (Index(++work.nodes) % kLongestHold == 0) release_interpreter();
  Step step(*this, instruction);
  try {
    instruction.action ? instruction.action(step) : void(step.is_declined = true);
  } catch (const std::exception&) {
    if (step.is_committed) throw;
    step.is_declined = true;
  }
  if (step.is_declined) fall_back(instruction);
  for (size_t i = 0; i < instruction.written.size(); i++) {
    const int variable = instruction.written[i];
    at(variable) = at(instruction.outputs[i]);
    is_written_[variable] = true;
  }
  for (int place : instruction.freed) at(place).clear();
}

// An instruction that stands for several nodes has those in a region.
void Run::fall_back(const Instruction& instruction) {
  std::vector<Tensor> results;
  if (!instruction.regions.empty()) {
    execute(instruction.regions[0], results);
  } else {
    std::vector<const Tensor*> inputs;
    for (int place : instruction.inputs) inputs.push_back(&at(place));
    if (instruction.is_effect) store_variables();
    const Object found =
        ask(Question::kApply, instruction, [&] { return objects(inputs.data(), inputs.size()); });
    results = Object(PySequence_Tuple(found.get())).map([&](const Object& item) { return tensor(item); });
  }
  require(results.size() == instruction.outputs.size(), "the number of results is wrong");
  for (size_t i = 0; i < results.size(); i++) at(instruction.outputs[i]) = std::move(results[i]);
}

Object Run::objects(const Tensor* const* tensors, Index count) const {
  Object found(PyList_New(count));
  for (Index i = 0; i < count; i++) PyList_SetItem(found.get(), i, to_object(*tensors[i], host_).release());
  return found;
}

Object Run::ask(Question question, const Instruction& instruction, const std::function<Object()>& arguments) {
  acquire_interpreter();
  static const Name methods[] = {Name("apply"), Name("plan"), Name("reserve"), Name("holds"), Name("poll")};
  [[maybe_unused]] const FlushDenormals::Pause pause(flush_);
  for (;;) {
    try {
      const Object number(PyLong_FromLongLong(instruction.number));
      return Object::borrowed(host_).call(methods[int(question)], Object::borrowed(frame_), number,
                                          arguments());
    } catch (const PythonError&) {
      // What was overwritten cannot be undone, so Ctrl-C waits until the other writes have been made.
      if (!has_overwritten_ || !PyErr_ExceptionMatches(PyExc_KeyboardInterrupt)) throw;
      interrupt_ = take_exception();
    }
  }
}

void Run::poll(const Instruction& loop) {
  if (now() < next_poll_) return;
  if (next_poll_) ask(Question::kPoll, loop, [] { return Object(PyList_New(0)); });
  next_poll_ = now() + kPollSeconds;
}

// All from one moment. From then on, no other thread overwrites them: they are no longer the store's alone.
void Run::load_variables() {
  acquire_interpreter();
  const Object frame = Object::borrowed(frame_), store = frame.attribute(names().store),
               lock = store.attribute(names().lock);
  transaction_ = Object::borrowed(host_).call(names().open, frame);
  lock.call(names().acquire);
  try {
    values_ = store.attribute(names().values);
    for (const Object& name : program_.variables) {
      PyObject* value = PyDict_GetItem(values_.get(), name.get());
      Object held = value ? Object::borrowed(value) : Object();
      const Tensor& found = registers_[held_.size()] = value ? tensor(held) : Tensor();
      if (found.is_array() && !held_by(value)) {  // So that its layouts outlive this run.
        held = hold(found, value);
        check(PyDict_SetItem(values_.get(), name.get(), held.get()));
      }
      held_.push_back(std::move(held));
    }
  } catch (const PythonError&) {
    Object exception = take_exception();
    lock.call(names().release);
    raise(std::move(exception));
  }
  lock.call(names().release);
  is_written_.assign(held_.size(), false);
}

// It runs no Python code, so Ctrl-C cannot come between two variables.
void Run::store_variables() {
  acquire_interpreter();
  Object old;
  for (size_t i = 0; i < is_written_.size(); i++) {
    const Tensor& value = registers_[i];
    const Tensor* stored = held_[i].get() ? held_by(held_[i].get()) : nullptr;
    if (!is_written_[i] || (stored && stored->data == value.data && stored->shape == value.shape)) continue;
    if (!old.get()) old = transaction_.attribute(names().old);
    PyObject* name = program_.variables[i].get();
    if (!PyDict_GetItem(old.get(), name)) {
      check(PyDict_SetItem(old.get(), name, held_[i].get() ? held_[i].get() : Py_None));
    }
    check(PyDict_SetItem(values_.get(), name,
                         (value.is_array() ? hold(value) : to_object(value, host_)).get()));
  }
  for (size_t i = 0; i < held_.size(); i++) registers_[i].clear();
  held_.clear(), is_written_.clear();
  if (std::exchange(has_overwritten_, false)) {
    check(PyObject_SetAttr(transaction_.get(), names().has_overwritten.text, Py_True));
  }
  if (interrupt_.get()) raise(std::move(interrupt_));
}

}  // namespace graphkit
