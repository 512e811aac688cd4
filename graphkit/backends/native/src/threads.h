// Shares numbered tasks among threads. What a task computes never depends on which thread takes it, or when.
#pragma once

#include <functional>
#include <memory>

#include "vector.h"

namespace graphkit {

struct Team;

class Threads {
 public:
  using Start = std::function<void(std::function<void()>)>;  // Has another thread call a function.

  Threads(Index count, Start start, Team& team) : count_(count), start_(std::move(start)), team_(team) {}

  // Threads of XLA's pool.
  static Threads borrowed(Index count, Start start);
  // The library's own, for calls from outside XLA. A `count` of 0 stands for that of the cores.
  static Threads own(Index count);

  Index count() const { return count_; }

  // How many tasks to cut some work into, given in the time of a multiply-add.
  Index tasks_for(double work) const;

  // Calls `task(i)` for each i below `tasks`, and returns when all have. The caller takes part.
  void run(Index tasks, const std::function<void(Index)>& task) const;

  // Calls `task(begin, end)` for ranges that cover `count` items of `work` each.
  template <class Task>
  void share(Index count, double work, const Task& task) const {
    Index tasks = std::min(count, tasks_for(count * work));
    if (tasks == 1) return task(0, count);
    run(tasks, [&](Index i) { task(count * i / tasks, count * (i + 1) / tasks); });
  }

 private:
  Index count_;
  Start start_;
  Team& team_;
};

constexpr double kMove = 16;  // The work of reading or writing one float.

}  // namespace graphkit
