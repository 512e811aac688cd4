// Branches, loops, and what is computed only when its variables change.
#include "step.h"

namespace graphkit {
namespace {

// Python judges any predicate but a plain one.
bool holds(Step& s, const Tensor& predicate) {
  if (predicate.type == Type::kBool && predicate.size() == 1) return *predicate.as<uint8_t>();
  const Tensor* given = &predicate;
  return s.run.ask(Run::Question::kHolds, s.instruction, [&] { return s.run.objects(&given, 1); }).number();
}

void give_all(Step& s, std::vector<Tensor>& results) {
  require(Index(results.size()) == s.outputs(), "the number of results is wrong");
  for (Index i = 0; i < s.outputs(); i++) s.give(std::move(results[i]), i);
}

const Op branch("Cond", [](Step& s) {
  s.is_committed = true;
  std::vector<Tensor> results;
  s.run.execute(s.instruction.regions.at(holds(s, s.value(0)) ? 0 : 1), results);
  give_all(s, results);
});

const Op loop("While", [](Step& s) {
  s.is_committed = true;
  const Region &cond = s.instruction.regions.at(0), &body = s.instruction.regions.at(1);
  const size_t carried = s.inputs();
  require(cond.params.size() == carried && body.params.size() == carried && body.results.size() >= carried,
          "the regions do not fit the loop");
  std::vector<Tensor> values, predicate;
  std::vector<std::vector<Tensor>> tapes(body.results.size() - carried);
  for (size_t i = 0; i < carried; i++) values.push_back(s.take(i));
  Index turns = 0;
  for (;; turns++) {
    for (size_t i = 0; i < carried; i++) s.run.at(cond.params[i]) = values[i];
    s.run.execute(cond, predicate);
    if (!holds(s, predicate.at(0))) break;
    s.run.poll(s.instruction);
    for (size_t i = 0; i < carried; i++) s.run.at(body.params[i]) = std::move(values[i]);
    s.run.execute(body, values);
    for (size_t i = 0; i < tapes.size(); i++) tapes[i].push_back(std::move(values[carried + i]));
  }
  values.resize(carried);
  values.push_back(Tensor::scalar(Type::kInt32, turns));
  for (auto& tape : tapes) values.push_back(Tensor::list(std::move(tape)));
  give_all(s, values);
});

// Its inputs are the variables that its region reads.
const Op prepared("Prepared", [](const Instruction&) -> Action {
  struct Kept {
    std::vector<uint64_t> sources;
    std::vector<Tensor> results;
  };
  return [latest = std::shared_ptr<const Kept>()](Step& s) mutable {
    std::vector<uint64_t> sources;
    for (Index i = 0; i < s.inputs(); i++) {
      const Tensor& variable = s.array(i);
      sources.insert(sources.end(), {variable.storage->version, uint64_t(variable.data)});
      sources.insert(sources.end(), variable.shape.begin(), variable.shape.end());
    }
    s.is_committed = true;
    std::shared_ptr<const Kept> kept = std::atomic_load(&latest);
    if (!kept || kept->sources != sources) {
      std::atomic_store(&latest, kept = nullptr);
      Kept fresh = {std::move(sources), {}};
      s.run.execute(s.instruction.regions.at(0), fresh.results);
      std::atomic_store(&latest, kept = std::make_shared<const Kept>(std::move(fresh)));
    }
    std::vector<Tensor> results = kept->results;
    give_all(s, results);
  };
});

const Op assertion("Assert", [](Step& s) {
  const Tensor& condition = s.array(0);
  require(condition.type == Type::kBool && condition.size() == 1 && *condition.as<uint8_t>(), "it failed");
  for (Index i = 1; i < s.inputs(); i++) s.value(i);
});

}  // namespace
}  // namespace graphkit
