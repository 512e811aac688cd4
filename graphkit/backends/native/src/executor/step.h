// A program of the executor, and what an op sees of the instruction that it runs.
//
// An op takes arguments of any shape, and `require`s all that its rule and its reference kernel would. What
// it refuses goes to the reference kernel, which either computes it or raises TensorFlow's error.
#pragma once

#include <mutex>

#include "python.h"

namespace graphkit {

class Step;
struct Instruction;
using Action = std::function<void(Step&)>;

// A place is a register's number, or the complement of a constant's. The first registers are the variables.
using Places = std::vector<int>;

struct Region {
  Places params;
  std::vector<Instruction> instructions;
  Places results, freed;  // The latter are its own registers that are still in use at its end.
};

// `Instruction` in backends/native/executor/program.py describes the fields.
struct Instruction {
  Action action;
  Places inputs, outputs;
  std::vector<double> attrs;
  std::vector<uint8_t> is_spent;
  Places freed, written;
  std::vector<Region> regions;
  bool is_effect, is_final, uses_variables;
  Index number;
};

struct Program {
  std::vector<Tensor> constants;
  std::vector<Object> variables;  // Their names.
  Index registers;
  Region body;

  std::vector<std::vector<Tensor>> idle;  // Empty registers, which take long to make.
};

// Defining one at namespace scope makes an op available by name.
class Op {
 public:
  using Prepare = Action (*)(const Instruction&);

  Op(std::string_view name, void (*run)(Step&)) : name_(name), run_(run), next_(std::exchange(last_, this)) {}
  Op(std::string_view name, Prepare prepare)
      : name_(name), prepare_(prepare), next_(std::exchange(last_, this)) {}

  static Action action(std::string_view name, const Instruction& instruction) {
    const Op* op = last_;
    while (op && op->name_ != name) op = op->next_;
    require(op, "there is no such op");
    return op->run_ ? op->run_ : op->prepare_(instruction);
  }

 private:
  static inline const Op* last_ = nullptr;
  std::string_view name_;
  void (*run_)(Step&) = nullptr;
  Prepare prepare_ = nullptr;
  const Op* next_;
};

// What a run did. `saving_in_executor` in runtime/policy.py weighs it.
struct Work {
  double nodes = 0, elements = 0, multiply_adds = 0;
};

class Run {
 public:
  Run(Program& program, PyObject* host, PyObject* frame, Index threads);

  // Gives a list of the results.
  Object operator()(const Object& arguments);

  Tensor& at(int place) { return place < 0 ? program_.constants[~place] : registers_[place]; }
  bool is_variable(int place) const { return place >= 0 && place < int(program_.variables.size()); }

  // Runs a region, whose parameters have been set, and hands over its results.
  void execute(const Region& region, std::vector<Tensor>& results);

  // Calls a method of the host with the frame, an instruction's number and one more argument.
  enum class Question { kApply, kPlan, kReserve, kHolds, kPoll };
  Object ask(Question question, const Instruction& instruction, const std::function<Object()>& arguments);
  Object objects(const Tensor* const* tensors, Index count) const;
  Tensor tensor(const Object& object) const { return to_tensor(object.get(), host_); }

  // Now and then, lets Python see signals and the time limit.
  void poll(const Instruction& loop);

  const Threads threads;
  Work work;
  std::vector<double> seconds;  // Of each instruction without those inside it, if a profile wants them.

 private:
  friend class Step;

  void execute(const Instruction& instruction);
  void perform(const Instruction& instruction);
  void fall_back(const Instruction& instruction);
  void load_variables();
  void store_variables();

  Program& program_;
  PyObject *const host_, *const frame_;
  std::vector<Tensor> registers_;
  std::vector<Object> held_;  // What the store has for each variable. It is empty until they are needed.
  std::vector<bool> is_written_;
  Object values_, transaction_, interrupt_;
  bool has_overwritten_ = false;
  double next_poll_ = 0, timed_ = 0;
  FlushDenormals flush_;
};

class Step {
 public:
  Step(Run& run, const Instruction& instruction) : run(run), instruction(instruction), threads(run.threads) {}

  Index inputs() const { return instruction.inputs.size(); }
  Index outputs() const { return instruction.outputs.size(); }

  Index attrs() const { return instruction.attrs.size(); }
  Index attr(Index i) const { return Index(number(i)); }
  Type type(Index i) const { return Type(attr(i)); }
  double number(Index i) const {
    require(i < attrs(), "an attribute is missing");
    return instruction.attrs[i];
  }

  const Tensor& value(Index i) const {
    require(i >= 0 && i < inputs(), "an input is missing");
    const Tensor& tensor = run.at(instruction.inputs[i]);
    require(tensor.type != Type::kNone, "a variable has no value");
    return tensor;
  }
  const Tensor& array(Index i) const {
    const Tensor& tensor = value(i);
    require(tensor.is_array(), "an input is no array");
    return tensor;
  }

  Tensor dense(Index i);
  Tensor dense(Index i, Type type) {
    require(array(i).type == type, "an input has another type");
    return dense(i);
  }
  Index integer(Index i) const;   // A scalar.
  Sizes integers(Index i) const;  // A vector.
  Sizes sizes(Index i) const;     // A vector that is a shape.
  Sizes axes(Index i) const;      // A vector or a scalar.

  // Whether nothing else can see an input's memory, now or later.
  bool may_overwrite(Index i) const;
  // Call this once nothing can be refused any more.
  Tensor overwrite(Index i);
  // The input, which leaves its register if this is its last use.
  Tensor take(Index i);

  Tensor allocate(Type type, const Sizes& shape);
  Tensor zeros(Type type, const Sizes& shape) { return copied(Tensor::scalar(type, 0).broadcast_to(shape)); }
  Tensor copied(const Tensor& tensor);
  Tensor sum(const Tensor& a, const Tensor& b);

  // Counts work, and lets other threads have the interpreter if there is enough of it.
  void expect(double elements, double multiply_adds = 0);

  void call(std::string_view kernel, std::vector<double> parameters, std::vector<Buffer> inputs,
            std::vector<Buffer> outputs);

  void give(Tensor tensor, Index i = 0) {
    require(i < outputs(), "an output is missing");
    run.at(instruction.outputs[i]) = std::move(tensor);
  }

  Run& run;
  const Instruction& instruction;
  const Threads& threads;
  bool is_declined = false;   // A quicker way to refuse than an exception.
  bool is_committed = false;  // Its inputs are gone, or it has run a region, so it cannot be refused.
};

}  // namespace graphkit
