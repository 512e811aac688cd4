// Reads a program from Python's tuples, and runs one.
#include "loops.h"
#include "step.h"

namespace graphkit {
namespace {

constexpr char kCapsule[] = "graphkit.Program";

class Reader {
 public:
  explicit Reader(const Program& program) : program_(program) {}

  Region region(const Object& fields) const {
    return {registers(fields[0]), fields[1].map([&](const Object& item) { return instruction(item); }),
            places(fields[2], -Index(program_.constants.size()), program_.registers), registers(fields[3])};
  }

 private:
  static Places places(const Object& numbers, Index first, Index end) {
    Places found = numbers.numbers<int>();
    for (int place : found) require(place >= first && place < end, "there is no such register");
    return found;
  }

  Places registers(const Object& numbers) const {
    return places(numbers, program_.variables.size(), program_.registers);
  }

  Instruction instruction(const Object& fields) const {
    Instruction found = {{},
                         places(fields[1], -Index(program_.constants.size()), program_.registers),
                         registers(fields[2]),
                         fields[3].numbers(),
                         fields[4].numbers<uint8_t>(),
                         registers(fields[5]),
                         places(fields[6], 0, program_.variables.size()),
                         fields[7].map([&](const Object& item) { return region(item); }),
                         bool(fields[8].number()),
                         bool(fields[9].number()),
                         false,
                         Index(fields[10].number())};
    require(found.is_spent.size() == found.inputs.size() && found.written.size() <= found.outputs.size(),
            "the fields of an instruction do not fit");
    found.uses_variables = !found.written.empty();
    for (size_t i = 0; i < found.inputs.size(); i++) {
      const int place = found.inputs[i];
      require(place >= 0 || !found.is_spent[i], "a constant is never spent");
      found.uses_variables |= place >= 0 && place < Index(program_.variables.size());
    }
    if (const std::string name = fields[0].text(); !name.empty()) found.action = Op::action(name, found);
    return found;
  }

  const Program& program_;
};

template <class Body>
PyObject* guarded(Body body) try {
  return body().release();
} catch (const PythonError&) {
  return nullptr;
} catch (const std::bad_alloc&) {
  return PyErr_NoMemory();
} catch (const std::exception& error) {
  return PyErr_Format(PyExc_ValueError, "%s", error.what());
}

}  // namespace

PyObject* build_program(PyObject*, PyObject* arguments) {
  return guarded([&] {
    const Object fields = Object::borrowed(arguments), host = fields[0];
    auto program = std::make_unique<Program>();
    program->constants = fields[1].map([&](const Object& item) { return to_tensor(item.get(), host.get()); });
    program->variables = fields[2].map([](const Object& name) { return Object::borrowed(name.get()); });
    program->registers = Index(fields[3].number());
    require(program->registers >= Index(program->variables.size()), "each variable needs a register");
    program->body = Reader(*program).region(fields[4]);
    return Object(PyCapsule_New(program.release(), kCapsule, [](PyObject* capsule) {
      delete static_cast<Program*>(PyCapsule_GetPointer(capsule, kCapsule));
    }));
  });
}

PyObject* run_program(PyObject*, PyObject* arguments) {
  return guarded([&] {
    const Object fields = Object::borrowed(arguments);
    auto* program = static_cast<Program*>(PyCapsule_GetPointer(fields[0].get(), kCapsule));
    if (!program) throw PythonError();
    Run run(*program, fields[1].get(), fields[2].get(), Index(fields[4].number()));
    run.seconds.resize(PyList_Size(fields[5].get()));
    const Object results = run(fields[3]);
    for (size_t i = 0; i < run.seconds.size(); i++)
      PyList_SetItem(fields[5].get(), i, PyFloat_FromDouble(run.seconds[i]));
    const auto [nodes, elements, multiply_adds] = run.work;
    return Object(Py_BuildValue("O(ddd)", results.get(), nodes, elements, multiply_adds));
  });
}

PyObject* list_loops(PyObject*, PyObject*) {
  return guarded([] {
    Object found(PyList_New(0));
    for (const Loop& loop : loops()) {
      const Object entry(Py_BuildValue("sii", loop.name, int(loop.takes), int(loop.gives)));
      if (PyList_Append(found.get(), entry.get())) throw PythonError();
    }
    return found;
  });
}

}  // namespace graphkit
