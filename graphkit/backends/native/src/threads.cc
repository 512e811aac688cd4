#include "threads.h"

#include <pthread.h>
#include <sched.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

namespace graphkit {
namespace {

constexpr double kLeastWork = 1 << 20;  // Of a task: about 15 microseconds.
// Less is still cut in two. Small ops would else fetch half of their data from another core's cache, where
// the larger ones between them leave it.
constexpr double kLeastShared = 1 << 19;
constexpr Index kTasksPerThread = 4;  // So that a thread that comes late or is slowed holds up little.
// Waking a thread takes longer than many kernels do, so a helper waits a little for the next one. XLA has
// other work for its own threads.
constexpr std::chrono::microseconds kBorrowedLinger(5), kOwnLinger(50);

// Each thread starts on a range of its own, where the last kernel left it data in its cache.
class Job {
 public:
  Job(Index tasks, Index threads, const std::function<void(Index)>& task)
      : task_(task), left_(tasks), ranges_(std::min(tasks, threads)) {
    Index count = ranges_.size();
    for (Index i = 0; i < count; i++) {
      ranges_[i].next = tasks * i / count;
      ranges_[i].end = tasks * (i + 1) / count;
    }
  }

  void work(Index seat) {
    [[maybe_unused]] FlushDenormals flush;
    for (size_t i = 0; i < ranges_.size(); i++) {
      Range& range = ranges_[(seat + i) % ranges_.size()];
      for (Index task; (task = range.next++) < range.end; left_--) attempt(task);
    }
  }

  void wait() {
    for (int spins = 0; left_ > 0; spins++) spins < 256 ? pause() : std::this_thread::yield();
    if (has_failed_) std::rethrow_exception(failure_);
  }

 private:
  struct alignas(64) Range {
    std::atomic<Index> next;
    Index end;
  };

  void attempt(Index task) {
    try {
      task_(task);
    } catch (...) {
      if (!has_failed_.exchange(true)) failure_ = std::current_exception();
    }
  }

  const std::function<void(Index)>& task_;  // It dies when `wait` returns, and by then no task is left.
  std::atomic<Index> left_;
  std::vector<Range> ranges_;
  std::atomic<bool> has_failed_{false};
  std::exception_ptr failure_;
};

}  // namespace

// The helpers that are awake, and the latest job. A caller finishes its job alone if they go to another.
struct Team {
  const std::chrono::microseconds linger;
  const bool is_borrowed = false;  // Then callers and helpers are of one pool, and never outnumber the cores.
  std::shared_ptr<Job> job = {};
  std::atomic<Index> posted{0}, helpers{0}, callers{0};

  void help(Index seat) {
    using Clock = std::chrono::steady_clock;
    Index seen = 0;
    for (auto end = Clock::time_point::max(); Clock::now() < end; pause()) {
      if (posted == seen) continue;
      seen = posted;
      std::atomic_load(&job)->work(seat);
      end = Clock::now() + linger;
    }
    helpers--;
  }
};

namespace {

// Counts a caller for as long as it works.
class Presence {
 public:
  explicit Presence(std::atomic<Index>& callers) : callers_(callers), others_(callers++) {}
  ~Presence() { callers_--; }
  Index others() const { return others_; }

 private:
  std::atomic<Index>& callers_;
  const Index others_;
};

Index usable_cores() {
#if defined(__linux__)
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
#endif
  return std::max(1u, std::thread::hardware_concurrency());
}

// Never destroyed, as its threads may outlive the program's static objects.
struct Pool {
  const Index cores = usable_cores();
  Team team = {kOwnLinger};

  void start(std::function<void()> function) {
    std::lock_guard<std::mutex> lock(mutex_);
    if (threads_ + 1 < cores) {
      std::thread([this] { serve(); }).detach();
      threads_++;
    }
    queue_.push_back(std::move(function));
    ready_.notify_one();
  }

 private:
  void serve() {
    for (;;) {
      std::unique_lock<std::mutex> lock(mutex_);
      ready_.wait(lock, [this] { return !queue_.empty(); });
      auto function = std::move(queue_.front());
      queue_.pop_front();
      lock.unlock();
      function();
    }
  }

  std::mutex mutex_;
  std::condition_variable ready_;
  std::deque<std::function<void()>> queue_;
  Index threads_ = 0;
};

}  // namespace

Threads Threads::borrowed(Index count, Start start) {
  static Team* team = new Team{kBorrowedLinger, true};
  return Threads(std::max<Index>(count, 1), std::move(start), *team);
}

Threads Threads::own(Index count) {
  static Pool* pool = new Pool;
  // The threads do not survive a fork.
  [[maybe_unused]] static int registered = pthread_atfork(nullptr, nullptr, [] { pool = new Pool; });
  return Threads(
      count > 0 ? count : pool->cores, [](auto function) { pool->start(std::move(function)); }, pool->team);
}

Index Threads::tasks_for(double work) const {
  if (count_ == 1 || work < kLeastShared) return 1;
  Index tasks = Index(std::clamp<double>(work / kLeastWork, 2, kTasksPerThread * count_));
  return tasks > count_ ? tasks - tasks % count_ : tasks;
}

void Threads::run(Index tasks, const std::function<void(Index)>& task) const {
  Index threads = std::min(tasks, count_);
  // A helper with no core to itself would hold up the caller whose task it has taken.
  std::optional<Presence> presence;
  if (threads > 1 && !team_.is_borrowed) {
    threads = std::min(threads, count_ - presence.emplace(team_.callers).others());
  }
  if (threads <= 1) {
    for (Index i = 0; i < tasks; i++) task(i);
    return;
  }
  auto job = std::make_shared<Job>(tasks, threads, task);
  std::atomic_store(&team_.job, job);
  team_.posted++;
  for (Index started = 1; started < threads && team_.helpers + 1 < threads; started++) {
    Index seat = ++team_.helpers;
    try {
      start_([&team = team_, seat] { team.help(seat); });
    } catch (const std::exception&) {  // The system has no thread to spare.
      team_.helpers--;
    }
  }
  job->work(0);
  job->wait();
}

}  // namespace graphkit
